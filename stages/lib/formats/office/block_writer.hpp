#pragma once

#include "lib/formats/office/office_package.hpp"

#include <array>
#include <vector>

namespace weirline::stages {

inline constexpr int list_levels = 9;

// What is shown before an item of a list.
struct ListLabel {
    std::string text;  // Empty for a bullet that is only an ornament.
    int level = 0;
    bool is_bullet = false;
    bool touches_text = false;
};

// Lays out a document's blocks as plain text or Markdown. Within a table, each becomes text of the current
// cell.
class BlockWriter {
public:
    // It counts in `size` what it adds to the text that it is given.
    BlockWriter(bool markdown, SizeLimit& size) : markdown_(markdown), size_(size) {}

    void paragraph(std::string_view text);
    // `level` is from 0.
    void heading(int level, const ListLabel& label, std::string_view text);
    void item(const ListLabel& label, std::string_view text);
    // Lines that follow each other make one block. `indent` is in twentieths of a point.
    void code(std::string_view text, int indent);
    // Text that is already laid out.
    void insert(std::string_view text);

    // A table inside another one only gives text to its cell.
    void begin_table();
    void end_table();
    void begin_row();
    void begin_cell();
    // For columns that a row passes over, or that the current cell also covers.
    void skip_columns(int count);

    const std::string& first_heading() const { return first_heading_; }
    std::string finish() &&;

private:
    struct CodeLine {
        std::string text;
        int indent;
    };

    bool add_to_cell(std::string_view text);
    void add_block(std::string_view text, bool is_item = false);
    void end_code();
    void end_row();
    std::string labelled(const ListLabel& label, std::string_view text);

    const bool markdown_;
    SizeLimit& size_;
    std::string text_;
    std::string first_heading_;
    bool after_item_ = false;
    std::array<std::size_t, list_levels> item_indents_{};
    std::vector<CodeLine> code_;
    std::size_t blank_code_lines_ = 0;

    std::size_t table_depth_ = 0;
    std::vector<std::string> row_;
    std::size_t skipped_columns_ = 0;
    std::string rows_;
    std::size_t first_row_end_ = 0;
    std::size_t first_row_columns_ = 0;
    std::size_t columns_ = 0;
};

}  // namespace weirline::stages
