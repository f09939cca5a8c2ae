#include "lib/formats/office/block_writer.hpp"

#include "lib/text/code_fence.hpp"

#include <weirline/text.hpp>

#include <algorithm>
#include <utility>

namespace weirline::stages {
namespace {

constexpr std::size_t deepest_heading = 6;
constexpr int widest_table = 63;        // Word allows no more columns.
constexpr int code_letter_width = 120;  // Of Courier at 10 points, in twentieths of a point.
constexpr int deepest_code_indent = 120;
constexpr std::size_t longest_markdown_number = 9;

std::string on_one_line(std::string_view text, bool escapes_bars = false) {
    std::string line;
    for (const char letter : trim(text)) {
        if (letter == '|' && escapes_bars) line += '\\';
        line += is_ascii_space(letter) ? ' ' : letter;
    }
    return line;
}

std::string_view with_indent(std::string_view text) {
    const std::string_view words = trim(text);
    const std::string_view before = text.substr(0, static_cast<std::size_t>(words.data() - text.data()));
    const std::size_t start = before.rfind('\n') + 1;
    return text.substr(start, before.size() - start + words.size());
}

bool ends_as_prose(std::string_view text) {
    return std::ranges::any_of(std::array{".", "?", "!", "”", "»", "。"},
                               [&](const char* ending) { return text.ends_with(ending); });
}

// A line of prose must not start a heading or a block of code, which would change how later text is read.
std::string escape_line_starts(std::string_view text) {
    std::string escaped;
    while (!text.empty()) {
        const std::string_view line = text.substr(0, std::min(text.find('\n'), text.size() - 1) + 1);
        const std::size_t indent = std::min(line.find_first_not_of(' '), line.size());
        const std::string_view rest = line.substr(indent);
        const bool is_markup =
            indent < 4 && (rest.starts_with('#') || rest.starts_with("```") || rest.starts_with("~~~"));
        escaped.append(line.substr(0, indent)).append(is_markup ? "\\" : "").append(rest);
        text.remove_prefix(line.size());
    }
    return escaped;
}

bool is_markdown_number(std::string_view label) {
    const std::size_t digits = label.find_first_not_of("0123456789");
    return digits > 0 && digits <= longest_markdown_number &&
           (label.substr(digits) == "." || label.substr(digits) == ")");
}

}  // namespace

void BlockWriter::paragraph(std::string_view text) {
    const std::string_view words = trim(text);
    if (words.empty()) {
        if (!code_.empty()) ++blank_code_lines_;
        return;
    }
    if (add_to_cell(words)) return;
    // Before prose, white space only indents the first line. Elsewhere it may be the structure of code.
    text = ends_as_prose(words) ? words : with_indent(text);
    markdown_ ? add_block(escape_line_starts(text)) : add_block(text);
}

void BlockWriter::heading(int level, const ListLabel& label, std::string_view text) {
    const std::string line = on_one_line(labelled(label, text));
    if (line.empty() || add_to_cell(line)) return;
    if (first_heading_.empty()) first_heading_ = on_one_line(text);
    add_block(markdown_ ? std::string(std::min<std::size_t>(level + 1, deepest_heading), '#') + " " + line
                        : line);
}

void BlockWriter::item(const ListLabel& label, std::string_view text) {
    const std::string line = labelled(label, text);
    if (line.empty() || add_to_cell(line)) return;
    if (!markdown_) return add_block(line, true);

    // Markdown has no other numbers than "1." and "1)", so other labels follow a bullet.
    const bool is_number = is_markdown_number(label.text);
    const std::string marker = is_number ? label.text + " " : "- ";
    // It nests an item under the text of the one above.
    if (!after_item_ || !code_.empty()) item_indents_ = {};
    const std::size_t indent = label.level == 0 ? 0 : item_indents_[label.level - 1];
    std::fill(item_indents_.begin() + label.level, item_indents_.end(), indent + marker.size());
    size_.add(indent);
    const std::string marked = marker + escape_line_starts(on_one_line(is_number ? text : line));
    add_block(std::string(indent, ' ').append(trim(marked)), true);
}

void BlockWriter::code(std::string_view text, int indent) {
    if (trim(text).empty()) return paragraph("");
    if (add_to_cell(text)) return;
    size_.add(sizeof(CodeLine) + blank_code_lines_);
    if (blank_code_lines_ > 0) code_.back().text.append(std::exchange(blank_code_lines_, 0), '\n');
    code_.push_back({std::string(with_indent(text)), indent});
}

void BlockWriter::insert(std::string_view text) {
    size_.add(text.size());
    if (!trim(text).empty() && !add_to_cell(text)) add_block(with_indent(text));
}

void BlockWriter::begin_table() { ++table_depth_; }

void BlockWriter::begin_row() {
    if (table_depth_ == 1) end_row();
}

void BlockWriter::begin_cell() {
    if (table_depth_ != 1) return;
    size_.add(skipped_columns_ + 1);
    if (row_.size() > widest_table) size_.add((skipped_columns_ + 1) * sizeof(std::string));
    row_.resize(row_.size() + std::exchange(skipped_columns_, 0) + 1);
}

void BlockWriter::skip_columns(int count) {
    if (table_depth_ == 1) skipped_columns_ = std::clamp(count, 0, widest_table);
}

void BlockWriter::end_row() {
    skipped_columns_ = 0;
    std::vector<std::string> cells = std::exchange(row_, {});
    if (std::ranges::all_of(cells, &std::string::empty)) return;
    while (!markdown_ && cells.back().empty()) cells.pop_back();
    if (columns_ > 0) rows_ += '\n';
    for (const std::string& cell : cells) {
        const char* separator = markdown_ ? "| " : &cell == cells.data() ? "" : "\t";
        rows_.append(separator).append(cell).append(markdown_ ? " " : "");
    }
    if (markdown_) rows_ += '|';
    if (columns_ == 0) {
        first_row_end_ = rows_.size();
        first_row_columns_ = cells.size();
    }
    columns_ = std::max(columns_, cells.size());
}

void BlockWriter::end_table() {
    if (--table_depth_ > 0) return;
    end_row();
    if (columns_ == 0) return;
    if (markdown_) {
        // The first row is the header, and cells beyond its last would not be shown.
        std::string rule;
        for (std::size_t column = first_row_columns_; column < columns_; ++column) rule += "  |";
        rule += "\n|";
        for (std::size_t column = 0; column < columns_; ++column) rule += " --- |";
        rows_.insert(first_row_end_, rule);
    }
    add_block(std::exchange(rows_, {}));
    columns_ = 0;
}

std::string BlockWriter::finish() && {
    end_code();
    return std::move(text_);
}

bool BlockWriter::add_to_cell(std::string_view text) {
    if (row_.empty()) return false;
    row_.back().append(row_.back().empty() ? "" : " ").append(on_one_line(text, markdown_));
    return true;
}

void BlockWriter::add_block(std::string_view text, bool is_item) {
    end_code();
    if (!text_.empty()) text_ += is_item && after_item_ ? "\n" : "\n\n";
    text_ += text;
    after_item_ = is_item;
}

void BlockWriter::end_code() {
    if (code_.empty()) return;
    const int margin = std::ranges::min_element(code_, {}, &CodeLine::indent)->indent;
    std::string block;
    for (const CodeLine& line : code_) {
        const int spaces = std::min((line.indent - margin) / code_letter_width, deepest_code_indent);
        size_.add(spaces);
        block.append(block.empty() ? "" : "\n").append(spaces, ' ').append(line.text);
    }
    code_.clear();
    blank_code_lines_ = 0;
    const std::string fence = fence_for(block);
    if (markdown_) block = fence + '\n' + block + '\n' + fence;
    if (!text_.empty()) text_ += "\n\n";
    text_ += block;
    after_item_ = false;
}

std::string BlockWriter::labelled(const ListLabel& label, std::string_view text) {
    text = trim(text);
    size_.add(label.text.size());
    if (label.text.empty() || text.empty()) return label.text + std::string(text);
    // Only scripts without spaces, such as Chinese, do without one, or a label would run into a word or a
    // number.
    const bool touches = label.touches_text && is_continuation_byte(label.text.back());
    return label.text + (touches ? "" : " ") + std::string(text);
}

}  // namespace weirline::stages
