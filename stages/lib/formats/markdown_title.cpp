#include "lib/formats/markdown_title.hpp"

#include "lib/text/front_matter.hpp"

#include <weirline/text.hpp>

#include <algorithm>

namespace weirline::stages {
namespace {

constexpr std::size_t no_heading = 7;

std::string_view take_line(std::string_view& text) {
    const std::string_view line = text.substr(0, std::ranges::find_if(text, [](char letter) {
                                                     return letter == '\n' || letter == '\r';
                                                 }) - text.begin());
    text.remove_prefix(line.size());
    text.remove_prefix(std::min<std::size_t>(text.starts_with("\r\n") ? 2 : 1, text.size()));
    return line;
}

// Removes the front matter, if there is any.
std::string_view take_front_title(std::string_view& text) {
    constexpr std::string_view key = "title";
    std::string_view matter = front_matter(text);
    text.remove_prefix(matter.size());
    while (!matter.empty()) {
        const std::string_view line = take_line(matter);
        const std::string_view rest = line.starts_with(key) ? trim(line.substr(key.size())) : "";
        if (rest.find_first_of(":=") != 0) continue;
        const std::string_view title = trim(rest.substr(1));
        const bool is_quoted =
            title.size() > 1 && title.find_first_of("\"'") == 0 && title.back() == title.front();
        return is_quoted ? title.substr(1, title.size() - 2) : title;
    }
    return {};
}

std::string_view without_hashes(std::string_view heading) {
    const std::string_view open = heading.substr(0, heading.find_last_not_of('#') + 1);
    return trim(open.ends_with(' ') ? open : heading);
}

}  // namespace

std::string markdown_title(std::string_view text) {
    while (!text.empty() && is_ascii_space(text.front())) text.remove_prefix(1);
    std::string_view title = take_front_title(text);
    std::size_t best = title.empty() ? no_heading : 1;
    std::string_view fence;
    for (std::string_view above; !text.empty() && best > 1;) {
        const std::string_view whole = take_line(text);
        const std::string_view line = whole.starts_with("    ") || whole.starts_with('\t') ? "" : trim(whole);
        const std::size_t hashes = line.find_first_not_of('#');
        if (!fence.empty()) {
            if (line.starts_with(fence)) fence = {};
        } else if (line.starts_with("```") || line.starts_with("~~~")) {
            fence = line.substr(0, line.find_first_not_of(line.front()));
        } else if (line.starts_with("<!--") && line.find("-->") == std::string_view::npos) {
            text.remove_prefix(std::min(text.find("-->"), text.size()));
        } else if (hashes > 0 && hashes < best && is_ascii_space(line[hashes])) {
            best = hashes;
            title = without_hashes(line.substr(hashes));
        } else if (!above.empty() && !line.empty() && line.find_first_not_of('=') == std::string_view::npos) {
            return std::string(above);
        }
        above = fence.empty() ? line : "";
    }
    return std::string(title);
}

}  // namespace weirline::stages
