#include "crawl/link_list.hpp"

#include <weirline/error.hpp>

#include <algorithm>
#include <charconv>

namespace weirline::stages {

void LinkList::add(Kind kind, std::string url) {
    if (kind == last_kind_ && url == last_) return;
    const auto shared = static_cast<std::size_t>(std::ranges::mismatch(url, last_).in1 - url.begin());
    lines_.append(1, static_cast<char>(kind))
        .append(std::to_string(shared))
        .append(" ")
        .append(url, shared) += '\n';
    if (lines_.size() > largest.count)
        throw StageError("too_large", "its links take more than " + to_string(largest));
    last_ = std::move(url);
    last_kind_ = kind;
}

void LinkList::each(std::string_view lines, const std::function<void(Kind, const std::string&)>& visit) {
    std::string url;
    for (std::size_t end = 0; (end = lines.find('\n')) != std::string_view::npos;
         lines.remove_prefix(end + 1)) {
        std::size_t shared = 0;
        const char* const space = std::from_chars(lines.begin() + 1, lines.begin() + end, shared).ptr;
        url.resize(shared);
        visit(static_cast<Kind>(lines.front()), url.append(space + 1, lines.begin() + end));
    }
}

}  // namespace weirline::stages
