#include "lib/formats/flowed_text.hpp"

#include "lib/text/content_type.hpp"

#include <algorithm>

namespace weirline::stages {

std::string unwrap_flowed(std::string_view text, std::string_view content_type) {
    if (parameter_of(content_type, "format") != "flowed") return std::string(text);
    const bool deletes_space = parameter_of(content_type, "delsp") == "yes";
    std::string joined;
    joined.reserve(text.size());
    bool is_open = false;  // The last line ended with a space, so its paragraph goes on.
    std::size_t open_depth = 0;
    while (!text.empty()) {
        std::string_view line = text.substr(0, text.find('\n'));
        const bool has_line_end = line.size() < text.size();
        text.remove_prefix(std::min(line.size() + 1, text.size()));
        if (line.ends_with('\r')) line.remove_suffix(1);
        const std::size_t depth = std::min(line.find_first_not_of('>'), line.size());
        line.remove_prefix(depth);
        // The sender adds this space before a line that starts with a space, ">" or "From ".
        if (line.starts_with(' ')) line.remove_prefix(1);

        const bool is_signature_mark = line == "-- ";
        // Strictly an empty line ends only the paragraph, but its writer meant it to be seen.
        if (is_open && (depth != open_depth || is_signature_mark || line.empty())) {
            joined += '\n';
            is_open = false;
        }
        if (!is_open && depth > 0) joined.append(depth, '>').append(line.empty() ? "" : " ");
        is_open = line.ends_with(' ') && !is_signature_mark;
        open_depth = depth;
        joined += line.substr(0, line.size() - (is_open && deletes_space ? 1 : 0));
        if (has_line_end && (!is_open || text.empty())) joined += '\n';
    }
    return joined;
}

}  // namespace weirline::stages
