#include <weirline/detail/digest.hpp>

#include <fmt/format.h>
#include <openssl/evp.h>

#include <algorithm>
#include <charconv>
#include <memory>
#include <stdexcept>

namespace weirline::detail {

Digest digest_of(std::initializer_list<std::string_view> parts) {
    // Looking the algorithm up for each line would cost more than the hashing.
    thread_local const std::unique_ptr<EVP_MD, decltype(&EVP_MD_free)> sha256(
        EVP_MD_fetch(nullptr, "SHA256", nullptr), EVP_MD_free);
    thread_local const std::unique_ptr<EVP_MD_CTX, decltype(&EVP_MD_CTX_free)> context(EVP_MD_CTX_new(),
                                                                                       EVP_MD_CTX_free);
    if (EVP_DigestInit_ex(context.get(), sha256.get(), nullptr) != 1)
        throw std::runtime_error("OpenSSL has no SHA-256");
    for (const std::string_view part : parts) {
        std::array<char, 24> length{};
        const char* end = std::to_chars(length.begin(), length.end(), part.size()).ptr;
        EVP_DigestUpdate(context.get(), length.data(), end - length.data() + 1);
        EVP_DigestUpdate(context.get(), part.data(), part.size());
    }
    std::array<unsigned char, EVP_MAX_MD_SIZE> whole{};
    EVP_DigestFinal_ex(context.get(), whole.data(), nullptr);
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

}  // namespace weirline::detail
