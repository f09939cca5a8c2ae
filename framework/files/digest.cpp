#include <weirline/digest.hpp>

#include <fmt/format.h>
// OpenSSL 3 prefers its EVP calls, which allocate for each digest and so double the cost of a short one.
#define OPENSSL_SUPPRESS_DEPRECATED
#include <openssl/sha.h>

#include <algorithm>
#include <charconv>

namespace weirline {

Digest digest_of(std::initializer_list<std::string_view> parts) {
    SHA256_CTX context;
    SHA256_Init(&context);
    for (const std::string_view part : parts) {
        std::array<char, 24> length{};
        const char* end = std::to_chars(length.begin(), length.end(), part.size()).ptr;
        SHA256_Update(&context, length.data(), end - length.data() + 1);
        SHA256_Update(&context, part.data(), part.size());
    }
    std::array<unsigned char, SHA256_DIGEST_LENGTH> whole{};
    SHA256_Final(whole.data(), &context);
    Digest digest;
    std::copy_n(whole.begin(), digest.size(), digest.begin());
    return digest;
}

std::int64_t first_bits_of(const Digest& digest) {
    std::uint64_t bits = 0;
    for (std::size_t index = 0; index < sizeof bits; ++index)
        bits = bits << 8U | static_cast<unsigned char>(digest[index]);
    return static_cast<std::int64_t>(bits);
}

std::string to_hex(const Digest& digest) {
    std::string hex;
    for (const char byte : digest) hex += fmt::format("{:02x}", static_cast<unsigned char>(byte));
    return hex;
}

}  // namespace weirline
