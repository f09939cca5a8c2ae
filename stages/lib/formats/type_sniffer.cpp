#include "lib/formats/type_sniffer.hpp"

#include "lib/formats/mbox.hpp"

#include <weirline/error.hpp>

namespace weirline::stages {

std::string TypeSniffer::type_of(std::string_view bytes) {
    if (bytes.empty()) return "text/plain";
    // libmagic takes an mbox file for plain text.
    if (starts_like_mbox(bytes)) return "application/mbox";
    if (!magic_) {
        magic_.reset(magic_open(MAGIC_MIME_TYPE));
        if (!magic_ || magic_load(magic_.get(), nullptr) != 0) {
            throw StageError("type", "cannot load libmagic's database", Severity::fatal);
        }
    }
    const char* type = magic_buffer(magic_.get(), bytes.data(), bytes.size());
    return type == nullptr ? "application/octet-stream" : type;
}

}  // namespace weirline::stages
