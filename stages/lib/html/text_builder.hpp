#pragma once

#include "lib/html/layout.hpp"
#include "lib/html/marks.hpp"

#include <algorithm>
#include <string>

namespace weirline::stages {

// Joins a page's pieces of text, with the widest gap that was asked for between each two.
class TextBuilder {
public:
    void gap(Gap gap) { pending_ = std::max(pending_, gap); }
    void line_break() { pending_ = pending_ >= Gap::line ? Gap::paragraph : Gap::line; }

    void add_collapsed(std::string_view text) { add_collapsed(text, text.data() + text.size()); }
    // Faster for a short piece of a longer text, which may be read up to `readable_end`.
    void add_collapsed(std::string_view text, const char* readable_end);
    void add_verbatim(std::string_view text);

    // Round the text of an element.
    void begin(Look look) {
        if (look.has(Look::marked)) marks_.open(look);
    }
    void end(Look look) {
        if (look.has(Look::marked)) write_marks(marks_.close(look));
    }

    std::string finish() &&;

private:
    void make_room(std::size_t bytes);
    void write_gap();
    void write_marks(std::string_view marks);
    void trim_end();

    std::string buffer_;  // Longer than the text, so that whole blocks can be stored.
    std::size_t size_ = 0;
    Gap pending_ = Gap::none;
    TextMarks marks_;
};

}  // namespace weirline::stages
