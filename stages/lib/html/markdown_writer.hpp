#pragma once

#include "lib/html/marks.hpp"
#include "lib/html/page_memory.hpp"

#include <string>
#include <string_view>
#include <vector>

namespace weirline::stages {

// One line of Markdown in the making. White space is collapsed, and text is escaped so that it stays text.
class MarkdownLine {
public:
    void add_text(std::string_view text);
    void add_code(std::string_view code, bool in_table);
    // Keeps the code that follows apart from any before it, if a space is between them.
    void begin_code();
    void add_space() { wants_space_ = true; }
    // What is added from now on links to `target`, on later lines too. An empty target ends the link.
    void link_to(std::string_view target);
    // Round the text of an element.
    void begin(Look look);
    void end(Look look);
    std::string take();

private:
    void begin_word();
    void end_code();
    void end_link();

    std::string text_;
    std::string code_;
    std::string target_;
    TextMarks marks_;
    std::size_t marked_depth_ = 0;       // Of the open elements that have marks.
    std::size_t depth_before_code_ = 0;  // How many of them are round the code that is held back.
    std::size_t depth_at_link_ = 0;      // How many were open when the link began.
    std::size_t link_text_end_ = 0;  // Of a link that nothing follows yet and that began with marks, or 0.
    bool link_has_marks_ = false;
    bool in_link_ = false;
    bool wants_space_ = false;
};

// Markdown is in memory this often while its lines and tables are made, and while it grows.
inline constexpr std::size_t markdown_copies = 4;

// Sets blocks apart, and indents them for the quotes and list items that they are in.
class MarkdownWriter {
public:
    // Throws StageError once the text is longer than `limit` bytes. `taken` of `memory` is in other use.
    MarkdownWriter(std::size_t limit, const PageMemory& memory, std::size_t taken)
        : limit_(limit), memory_(memory), taken_(taken) {}

    // `marker` is "> ", "- " or "7. ". It is written only if something follows.
    void open(std::string marker);
    void close();

    // Of the breaks that meet, the widest stands, but nothing widens the one before a tight item.
    enum class Break { line, hard, block, tight };
    void separate(Break wanted);

    void paragraph_line(std::string line);
    void heading(int level, std::string line);
    void code_block(std::string_view code, std::string_view language);
    // The first row is the header.
    void table(const std::vector<std::vector<std::string>>& rows);

    void check_room(std::size_t more) const;
    std::size_t lines() const { return lines_; }
    std::string finish() && { return std::move(text_); }

private:
    void write_line(std::string_view line);
    void write_margin(std::size_t depth);

    std::size_t limit_;
    const PageMemory& memory_;
    std::size_t taken_;
    std::string text_;
    std::vector<std::string> markers_;
    std::size_t begun_ = 0;  // How many of the markers have been written.
    std::size_t lines_ = 0;
    Break pending_ = Break::line;
};

}  // namespace weirline::stages
