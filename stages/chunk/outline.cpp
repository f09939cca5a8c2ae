#include "chunk/outline.hpp"

#include "chunk/ruler.hpp"
#include "lib/text/front_matter.hpp"

#include <weirline/text.hpp>

#include <algorithm>
#include <vector>

namespace weirline::stages {
namespace {

// Every chunk of a section repeats its titles.
constexpr std::size_t longest_title = 512;
// A line that is indented further is code.
constexpr std::size_t deepest_indent = 3;
constexpr std::size_t shortest_rule = 3;

std::size_t run_of(char mark, std::string_view text) {
    return std::min(text.find_first_not_of(mark), text.size());
}

std::string_view shortened(std::string_view title) {
    return trim(title.substr(0, character_start(title, longest_title)));
}

bool is_row(std::string_view line) {
    return line.find('|') != std::string_view::npos || line.find('\t') != std::string_view::npos;
}

std::size_t heading_level(std::string_view line) {
    const std::size_t level = run_of('#', line);
    return level <= Headings().size() && (level == line.size() || is_ascii_space(line[level])) ? level : 0;
}

// The run of backticks or tildes with which the line opens code. Empty if it does not.
std::string_view opening_fence(std::string_view line) {
    if (!line.starts_with('`') && !line.starts_with('~')) return {};
    const std::size_t length = run_of(line[0], line);
    const bool is_inline = line[0] == '`' && line.find('`', length) != std::string_view::npos;
    return length < shortest_rule || is_inline ? std::string_view() : line.substr(0, length);
}

// The length of the escape or code span that the text starts with, in which brackets are text. Otherwise 1.
std::size_t literal_length(std::string_view text) {
    if (text.starts_with('\\')) return 2;
    if (!text.starts_with('`')) return 1;
    const std::size_t ticks = run_of('`', text);
    const std::size_t closing = text.find(text.substr(0, ticks), ticks);
    return closing == std::string_view::npos ? ticks : closing + ticks;
}

// The length of the "](address)" that the text starts with. Zero if there is none.
std::size_t link_end_length(std::string_view text) {
    if (!text.starts_with("](")) return 0;
    std::size_t depth = 0;
    for (std::size_t at = 1; at < text.size(); at += text[at] == '\\' ? 2 : 1) {
        if (text[at] == '(') ++depth;
        if (text[at] == ')' && --depth == 0) return at + 1;
    }
    return 0;
}

}  // namespace

std::string without_links(std::string_view title) {
    std::string shown;
    std::vector<std::size_t> openings;  // Where in `shown` each unclosed "[" or "![" stands.
    while (!title.empty()) {
        std::size_t length = openings.empty() ? 0 : link_end_length(title);
        if (length > 0) {
            shown.erase(openings.back(), shown[openings.back()] == '!' ? 2 : 1);
        } else {
            const bool opens_image = title.starts_with("![");
            if (opens_image || title[0] == '[') openings.push_back(shown.size());
            length = opens_image ? 2 : std::min(literal_length(title), title.size());
            shown += title.substr(0, length);
        }
        if (title[0] == ']' && !openings.empty()) openings.pop_back();
        title.remove_prefix(length);
    }
    return std::string(trim(shown));
}

std::size_t list_marker_length(std::string_view text) {
    std::size_t digits = 0;
    while (digits < std::min<std::size_t>(text.size(), 3) && text[digits] >= '0' && text[digits] <= '9')
        ++digits;
    if (digits + 1 >= text.size() || text[digits + 1] != ' ') return 0;
    const char mark = text[digits];
    const bool is_marker =
        digits > 0 ? mark == '.' || mark == ')' : mark == '-' || mark == '*' || mark == '+';
    return is_marker ? digits + 2 : 0;
}

void Outline::begin(std::string_view text, Markup markup) {
    text_ = text;
    position_ = 0;
    in_paragraph_ = false;
    landmarks_.clear();
    headings_ = {};
    has_headings_ = may_close_comment_ = markup == Markup::markdown;
    if (!has_headings_) return;
    const std::size_t start = std::min(text.find_first_not_of("\r\n"), text.size());
    if (const std::string_view matter = front_matter(text.substr(start)); !matter.empty()) {
        landmarks_.push_back({start, start + matter.size()});
        position_ = line_at(start + matter.size()).next;
    }
}

Outline::Line Outline::line_at(std::size_t position) const {
    const std::size_t end = std::min(text_.find('\n', position), text_.size());
    std::size_t start = position;
    std::size_t stop = end;
    std::size_t indent = 0;
    for (; start < stop && is_ascii_space(text_[start]); ++start) indent += text_[start] == '\t' ? 4 : 1;
    while (stop > start && is_ascii_space(text_[stop - 1])) --stop;
    return {text_.substr(start, stop - start), start, indent, std::min(end + 1, text_.size())};
}

bool Outline::read_heading(const Line& line) {
    const std::size_t level = heading_level(line.text);
    if (!has_headings_ || level == 0 || line.indent > deepest_indent) return false;
    std::string_view title = line.text.substr(level);
    const std::string_view unclosed = title.substr(0, title.find_last_not_of('#') + 1);
    if (!unclosed.empty() && is_ascii_space(unclosed.back())) title = unclosed;
    landmarks_.push_back({line.start, line.stop(), level, shortened(trim(title))});
    return true;
}

bool Outline::read_fence(const Line& line) {
    const std::size_t marker = list_marker_length(line.text);
    const std::string_view fence = opening_fence(line.text.substr(marker));
    if (fence.empty()) return false;
    std::size_t stop = line.stop();
    while (position_ < text_.size()) {
        const Line inner = line_at(position_);
        position_ = inner.next;
        if (!inner.text.empty()) stop = inner.stop();
        if (inner.text.starts_with(fence) && run_of(fence[0], inner.text) == inner.text.size() &&
            inner.indent <= line.indent + marker + deepest_indent)
            break;
    }
    landmarks_.push_back({line.start, stop});
    return true;
}

// An HTML comment of several lines, whose headings are not shown.
bool Outline::read_comment(const Line& line) {
    if (!may_close_comment_ || !line.text.starts_with("<!--")) return false;
    const std::size_t close = text_.find("-->", line.start);
    may_close_comment_ = close != std::string_view::npos;
    if (!may_close_comment_ || close < line.next) return false;
    const Line last = line_at(close);
    position_ = last.next;
    landmarks_.push_back({line.start, last.stop()});
    return true;
}

bool Outline::read_table(const Line& line) {
    if (!is_row(line.text)) return false;
    std::size_t stop = line.stop();
    while (position_ < text_.size()) {
        const Line row = line_at(position_);
        // A table's first column may be named "#".
        const bool is_heading = heading_level(row.text) > 0 && !row.text.starts_with("# |");
        if (!is_row(row.text) || is_heading || !opening_fence(row.text).empty()) break;
        position_ = row.next;
        stop = row.stop();
    }
    if (stop == line.stop()) return false;
    landmarks_.push_back({.start = line.start, .stop = stop, .header = line.text});
    return true;
}

bool Outline::read_underlined(const Line& line) {
    if (!has_headings_ || in_paragraph_ || position_ == text_.size() || line.indent > deepest_indent)
        return false;
    const char mark = text_[position_];
    if ((mark != '=' && mark != '-') || list_marker_length(line.text) > 0 || line.text[0] == mark)
        return false;
    const Line rule = line_at(position_);
    if (rule.text.size() < shortest_rule || run_of(mark, rule.text) < rule.text.size()) return false;
    position_ = rule.next;
    landmarks_.push_back({line.start, rule.stop(), mark == '=' ? 1U : 2U, shortened(line.text)});
    return true;
}

void Outline::read_line() {
    const Line line = line_at(position_);
    position_ = line.next;
    in_paragraph_ = !line.text.empty() && !(line.text.starts_with("# |") && read_table(line)) &&
                    !read_heading(line) && !read_fence(line) && !read_comment(line) && !read_table(line) &&
                    !read_underlined(line);
}

const std::deque<Landmark>& Outline::up_to(std::size_t position) {
    while (position_ <= position && position_ < text_.size()) read_line();
    return landmarks_;
}

const Headings& Outline::pass(std::size_t position) {
    up_to(position);
    for (; !landmarks_.empty() && landmarks_.front().start <= position; landmarks_.pop_front()) {
        const Landmark& landmark = landmarks_.front();
        if (landmark.is_heading()) {
            std::fill(headings_.begin() + landmark.level, headings_.end(), std::string_view());
            headings_.at(landmark.level - 1) = landmark.title;
        }
        if (landmark.stop > position) break;
    }
    return headings_;
}

}  // namespace weirline::stages
