#include "lib/text/content_type.hpp"

#include <weirline/text.hpp>

namespace weirline::stages {

std::string essence_of(std::string_view content_type) {
    return ascii_lower(trim(content_type.substr(0, content_type.find_first_of(";,"))));
}

std::string charset_label_of(std::string_view content_type) { return parameter_of(content_type, "charset"); }

std::string parameter_of(std::string_view content_type, std::string_view key) {
    const std::string lower = ascii_lower(content_type);
    const std::size_t found = lower.find(key);
    const std::size_t start =
        found == std::string::npos ? found : lower.find_first_not_of(" \t=\"'", found + key.size());
    return start == std::string::npos ? ""
                                      : lower.substr(start, lower.find_first_of(" \t;,\"'", start) - start);
}

}  // namespace weirline::stages
