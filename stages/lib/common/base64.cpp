#include "lib/common/base64.hpp"

#include <weirline/error.hpp>
#include <weirline/text.hpp>

#include <openssl/evp.h>

#include <algorithm>
#include <climits>

namespace weirline::stages {

std::string encode_base64(std::string_view bytes) {
    if (bytes.size() > INT_MAX / 2) throw StageError("base64", "the text is too long for base64");
    std::string digits((bytes.size() + 2) / 3 * 4, '\0');
    EVP_EncodeBlock(reinterpret_cast<unsigned char*>(digits.data()),
                    reinterpret_cast<const unsigned char*>(bytes.data()), static_cast<int>(bytes.size()));
    return digits;
}

std::string decode_base64(std::string_view text) {
    std::string digits(text);
    std::erase_if(digits, is_ascii_space);
    std::ranges::replace(digits, '-', '+');
    std::ranges::replace(digits, '_', '/');
    digits.resize(digits.find_last_not_of('=') + 1);
    const std::size_t size = digits.size() * 3 / 4;
    const bool well_formed =
        digits.size() % 4 != 1 && digits.find('=') == std::string::npos && digits.size() < INT_MAX - 4;
    digits.resize((digits.size() + 3) / 4 * 4, '=');

    std::string bytes(digits.size(), '\0');
    if (!well_formed || EVP_DecodeBlock(reinterpret_cast<unsigned char*>(bytes.data()),
                                        reinterpret_cast<const unsigned char*>(digits.data()),
                                        static_cast<int>(digits.size())) < static_cast<int>(size)) {
        throw StageError("base64", "the field is not base64");
    }
    bytes.resize(size);
    return bytes;
}

}  // namespace weirline::stages
