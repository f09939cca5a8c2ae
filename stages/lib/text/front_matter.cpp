#include "lib/text/front_matter.hpp"

#include <weirline/text.hpp>

#include <algorithm>

namespace weirline::stages {

std::string_view front_matter(std::string_view text) {
    const std::string_view fence = text.substr(0, 3);
    if (fence != "---" && fence != "+++") return {};
    const bool is_yaml = fence == "---";
    bool has_key = false;
    for (std::size_t start = 0; start < text.size();) {
        const std::size_t stop = std::min(text.find_first_of("\r\n", start), text.size());
        const std::string_view whole = text.substr(start, stop - start);
        const std::string_view line = trim(whole);
        if (start == 0) {
            if (line != fence) return {};
        } else if ((line == fence || (is_yaml && line == "...")) && whole.starts_with(line)) {
            return has_key ? text.substr(0, start + line.size()) : std::string_view();
        } else if (!has_key && !line.empty() && !line.starts_with('#')) {
            // Otherwise it is prose between two rules.
            has_key = line.find_first_of(is_yaml ? ":" : "=[") != std::string_view::npos;
            if (!has_key) return {};
        }
        start = stop + 1;
    }
    return {};
}

}  // namespace weirline::stages
