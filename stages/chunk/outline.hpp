#pragma once

#include <array>
#include <deque>
#include <string>
#include <string_view>

namespace weirline::stages {

// Only Markdown has headings. In other text, a line that starts with "# " is a comment or a number.
enum class Markup { plain, markdown };

// A heading, or else a block: fenced code, a table, front matter or a comment. Positions are in bytes,
// without outer white space.
struct Landmark {
    std::size_t start = 0;
    std::size_t stop = 0;
    std::size_t level = 0;  // From 1 for a heading.
    std::string_view title{};
    std::string_view header{};  // A table's first row.

    bool is_heading() const { return level > 0; }
};

// The title in force at each level. A level that has none is empty.
using Headings = std::array<std::string_view, 6>;

// Reads a text's Markdown structure once, from start to end, and holds only the part that is in view.
class Outline {
public:
    void begin(std::string_view text, Markup markup);

    // The landmarks that have not been passed, at least as far as those that start at `position`.
    const std::deque<Landmark>& up_to(std::size_t position);
    // Forgets the landmarks that end by `position`, and gives the headings in force there.
    const Headings& pass(std::size_t position);

private:
    struct Line {
        std::string_view text;  // Trimmed.
        std::size_t start = 0;
        std::size_t indent = 0;
        std::size_t next = 0;

        std::size_t stop() const { return start + text.size(); }
    };

    Line line_at(std::size_t position) const;
    void read_line();
    bool read_heading(const Line& line);
    bool read_fence(const Line& line);
    bool read_comment(const Line& line);
    bool read_table(const Line& line);
    bool read_underlined(const Line& line);

    std::string_view text_;
    std::size_t position_ = 0;
    bool has_headings_ = false;
    bool in_paragraph_ = false;
    bool may_close_comment_ = false;
    std::deque<Landmark> landmarks_;
    Headings headings_;
};

// A title with each link and image reduced to its text, since an address is no part of a section's name.
std::string without_links(std::string_view title);

// The length of a list's marker and the space after it, such as "- " or "12. ". Zero if there is none.
std::size_t list_marker_length(std::string_view text);

}  // namespace weirline::stages
