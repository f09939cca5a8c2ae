#include "lib/html/markdown_writer.hpp"

#include <weirline/error.hpp>
#include <weirline/text.hpp>

#include <algorithm>
#include <utility>

namespace weirline::stages {
namespace {

constexpr std::size_t deepest_margin = 16;

bool is_alphanumeric(char byte) {
    return (byte >= '0' && byte <= '9') || (byte >= 'a' && byte <= 'z') || (byte >= 'A' && byte <= 'Z');
}

// What follows the end of `text` is not known yet, so the worst is assumed.
bool needs_escape(std::string_view text, std::size_t at) {
    const std::string_view rest = text.substr(at + 1);
    switch (text[at]) {
        case '\\':
        case '`':
        case '*':
        case '[':
        case ']':
        case '|':
        case '~': return true;
        case '_':
            return at == 0 || rest.empty() || !is_alphanumeric(text[at - 1]) || !is_alphanumeric(rest[0]);
        case '<': return rest.empty() || !is_ascii_space(rest[0]);
        case '&': {
            const auto end = std::ranges::find_if_not(rest, is_alphanumeric);
            return end == rest.end() || *end == ';' || *end == '#';
        }
        default: return false;
    }
}

std::string fence_for(std::string_view code, std::size_t shortest) {
    std::size_t run = 0;
    for (const char byte : code) {
        run = byte == '`' ? run + 1 : 0;
        shortest = std::max(shortest, run + 1);
    }
    std::string fence(shortest, '`');
    return fence;
}

}  // namespace

void MarkdownLine::add_text(std::string_view text) {
    for (std::size_t at = 0; at < text.size(); ++at) {
        if (is_ascii_space(text[at])) {
            wants_space_ = true;
            continue;
        }
        begin_word();
        if (needs_escape(text, at)) text_ += '\\';
        text_ += text[at];
    }
}

// Code is held back, since two spans that touch would run their backticks together.
void MarkdownLine::add_code(std::string_view code, bool in_table) {
    for (const char byte : code) {
        if (is_ascii_space(byte)) {
            wants_space_ = true;
            continue;
        }
        if (code_.empty()) {
            begin_word();
            depth_before_code_ = marked_depth_;
        }
        if (std::exchange(wants_space_, false)) code_ += ' ';
        if (marks_.are_waiting()) code_ += marks_.take_waiting();
        if (byte == '|' && in_table) code_ += '\\';
        code_ += byte;
    }
}

void MarkdownLine::begin_code() {
    if (wants_space_ && !code_.empty()) end_code();
}

void MarkdownLine::link_to(std::string_view target) {
    if (in_link_ || !target.empty()) end_link();
    target_.clear();
    depth_at_link_ = marked_depth_;
    for (const char byte : target) {
        const bool is_special = static_cast<unsigned char>(byte) <= ' ' ||
                                std::string_view("()<>\\|`\"").find(byte) != std::string_view::npos;
        target_ += is_special ? percent_encode({&byte, 1}) : std::string(1, byte);
    }
}

void MarkdownLine::begin(Look look) {
    if (!look.has(Look::marked)) return;
    ++marked_depth_;
    marks_.open(look);
}

void MarkdownLine::end(Look look) {
    if (!look.has(Look::marked)) return;
    const std::string ends = marks_.close(look);
    const bool is_in_code = !code_.empty() && marked_depth_ > depth_before_code_;
    --marked_depth_;
    depth_before_code_ = std::min(depth_before_code_, marked_depth_);
    if (ends.empty()) return;
    if (is_in_code) {
        code_ += ends;
        return;
    }
    if (!code_.empty()) end_code();
    // A raised link is written with its marks inside, since the address is no part of what is raised.
    const bool goes_in_link = link_text_end_ > 0 && !look.has(Look::struck);
    text_.insert(goes_in_link ? link_text_end_ : text_.size(), ends);
    link_text_end_ = 0;
}

std::string MarkdownLine::take() {
    end_link();
    wants_space_ = false;
    link_text_end_ = 0;
    marks_.begin_line();
    TextMarks::spell(text_);
    return std::exchange(text_, {});
}

void MarkdownLine::begin_word() {
    if (!code_.empty()) end_code();
    if (std::exchange(wants_space_, false) && !text_.empty()) text_ += ' ';
    link_text_end_ = 0;
    if (!target_.empty() && !std::exchange(in_link_, true)) {
        if (depth_at_link_ > 0) text_ += marks_.take_waiting_strike();
        if (text_.ends_with('!')) text_.insert(text_.size() - 1, "\\");
        text_ += '[';
        link_has_marks_ = depth_at_link_ > 0 && marks_.are_waiting();
    }
    if (marks_.are_waiting()) text_ += marks_.take_waiting();
}

void MarkdownLine::end_code() {
    const std::string fence = fence_for(code_, 1);
    const char* padding = fence.size() > 1 ? " " : "";
    text_ += fence + padding + std::exchange(code_, {}) + padding + fence;
}

void MarkdownLine::end_link() {
    if (!code_.empty()) end_code();
    if (!std::exchange(in_link_, false)) return;
    if (link_has_marks_) link_text_end_ = text_.size();
    text_ += "](" + target_ + ")";
}

void MarkdownWriter::open(std::string marker) { markers_.push_back(std::move(marker)); }

void MarkdownWriter::close() {
    markers_.pop_back();
    begun_ = std::min(begun_, markers_.size());
    if (pending_ == Break::tight) pending_ = Break::block;
}

void MarkdownWriter::separate(Break wanted) {
    pending_ = wanted == Break::hard && pending_ == Break::hard ? Break::block : std::max(pending_, wanted);
}

void MarkdownWriter::paragraph_line(std::string line) {
    if (line.empty()) return;
    const std::size_t digits = line.find_first_not_of("0123456789");
    if (digits == 0) {
        if (std::string_view("#>-+=").find(line[0]) != std::string_view::npos) line.insert(0, "\\");
    } else if (digits != std::string::npos && (line[digits] == '.' || line[digits] == ')') &&
               (digits + 1 == line.size() || line[digits + 1] == ' ')) {
        line.insert(digits, "\\");
    }
    write_line(line);
}

void MarkdownWriter::heading(int level, std::string line) {
    if (line.empty()) return;
    // A run of them at the end would count as the heading's closing mark.
    const std::size_t run = line.find_last_not_of('#') + 1;
    if (run < line.size() && (run == 0 || line[run - 1] == ' ')) line.insert(run, "\\");
    write_line(std::string(level, '#') + ' ' + line);
}

void MarkdownWriter::code_block(std::string_view code, std::string_view language) {
    while (!code.empty() && is_ascii_space(code.back())) code.remove_suffix(1);
    if (code.empty()) return;
    const std::string fence = fence_for(code, 3);
    write_line(fence + std::string(language));
    for (std::size_t start = code.find_first_not_of('\n'); start < code.size();) {
        const std::size_t end = std::min(code.find_first_of("\r\n", start), code.size());
        write_line(code.substr(start, end - start));
        start = end + 1;
    }
    write_line(fence);
}

void MarkdownWriter::table(const std::vector<std::vector<std::string>>& rows) {
    std::size_t columns = 0;
    for (const auto& row : rows) columns = std::max(columns, row.size());
    const auto write_row = [&](const std::vector<std::string>& row) {
        std::string line = "|";
        for (std::size_t column = 0; column < columns; ++column)
            line += column < row.size() && !row[column].empty() ? ' ' + row[column] + " |" : " |";
        write_line(line);
    };
    for (const auto& row : rows) {
        write_row(row);
        if (&row == &rows.front()) write_row(std::vector<std::string>(columns, "---"));
    }
}

void MarkdownWriter::check_room(std::size_t more) const {
    if (text_.size() + more > limit_) {
        throw StageError(
            "too_large",
            "the page's links, tables or nesting make its Markdown far larger than the page itself");
    }
    memory_.require(taken_ + markdown_copies * (text_.size() + more));
}

void MarkdownWriter::write_line(std::string_view line) {
    check_room(line.size());
    if (lines_++ > 0) {
        text_ += pending_ == Break::hard ? "  \n" : "\n";
        if (pending_ == Break::block) {
            write_margin(begun_);
            while (text_.back() == ' ') text_.pop_back();
            text_ += '\n';
        }
    }
    write_margin(markers_.size());
    text_ += line;
    begun_ = markers_.size();
    pending_ = Break::line;
}

void MarkdownWriter::write_margin(std::size_t depth) {
    for (std::size_t level = 0; level < std::min(depth, deepest_margin); ++level) {
        const std::string& marker = markers_[level];
        level >= begun_ || marker == "> " ? text_.append(marker) : text_.append(marker.size(), ' ');
    }
}

}  // namespace weirline::stages
