#include "decode/media_type.hpp"

#include <weirline/error.hpp>
#include <weirline/text.hpp>

#include <algorithm>
#include <array>

namespace weirline::stages {

std::string essence_of(std::string_view content_type) {
    return ascii_lower(trim(content_type.substr(0, content_type.find_first_of(";,"))));
}

std::string charset_label_of(std::string_view content_type) {
    constexpr std::string_view key = "charset";
    const std::string lower = ascii_lower(content_type);
    const std::size_t found = lower.find(key);
    const std::size_t start =
        found == std::string::npos ? found : lower.find_first_not_of(" \t=\"'", found + key.size());
    return start == std::string::npos ? ""
                                      : lower.substr(start, lower.find_first_of(" \t;,\"'", start) - start);
}

std::string_view type_for_extension(std::string_view extension) {
    using Entry = std::pair<std::string_view, std::string_view>;
    static constexpr std::array<Entry, 14> types{{{"csv", "text/csv"},
                                                  {"htm", "text/html"},
                                                  {"html", "text/html"},
                                                  {"json", "application/json"},
                                                  {"log", "text/plain"},
                                                  {"markdown", "text/markdown"},
                                                  {"md", "text/markdown"},
                                                  {"pdf", "application/pdf"},
                                                  {"rst", "text/plain"},
                                                  {"text", "text/plain"},
                                                  {"tsv", "text/tab-separated-values"},
                                                  {"txt", "text/plain"},
                                                  {"xhtml", "application/xhtml+xml"},
                                                  {"xml", "application/xml"}}};
    const auto* found = std::ranges::find(types, extension, &Entry::first);
    return found == types.end() ? "" : found->second;
}

std::string TypeSniffer::type_of(std::string_view bytes) {
    if (bytes.empty()) return "text/plain";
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
