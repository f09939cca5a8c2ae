#include <weirline/digest.hpp>
#include <weirline/error.hpp>
#include <weirline/record.hpp>

#include <fstream>

namespace weirline {

std::int64_t digest_of_bytes(const Body& body) {
    if (!body.unread) return first_bits_of(digest_of({body.loaded}));
    std::ifstream file(body.path(), std::ios::binary);
    std::string block(kibibytes(256).count, '\0');
    Digest digest{};
    while (file) {
        const auto size = static_cast<std::size_t>(file.read(block.data(), std::ssize(block)).gcount());
        digest = digest_of({bytes_of(digest), {block.data(), size}});
    }
    if (!file.eof()) throw StageError("io", describe_errno("read", body.name));
    return first_bits_of(digest);
}

}  // namespace weirline
