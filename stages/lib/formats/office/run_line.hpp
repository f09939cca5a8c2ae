#pragma once

#include "lib/formats/office/docx_styles.hpp"

namespace weirline::stages {

// The text of one paragraph, with its raised, lowered and struck runs marked.
class RunLine {
public:
    // `run` is complete, and its position is measured from that of its paragraph's style.
    void add(std::string_view text, const RunProperties& run);
    // These two keep their digits apart from those of their neighbours.
    void add_formula(std::string_view formula);
    void add_note_mark(std::string_view mark);
    // One space, also if the text that follows starts with its own.
    void add_space();

    bool is_empty() const { return text_.empty(); }
    // Whether it has text, and all of that is in a monospaced font.
    bool is_monospaced() const { return has_monospaced_ && !has_proportional_; }
    std::string finish() &&;

private:
    Shift shift_of(const RunProperties& run) const;
    void append(std::string_view text, Shift shift, bool stands_apart);
    void end_strike();

    std::string text_;
    std::optional<int> size_on_line_;  // Of the latest run that is not shifted.
    Shift last_shift_ = Shift::none;
    char last_byte_ = ' ';
    bool last_stands_apart_ = false;
    bool drops_spaces_ = false;
    bool is_struck_ = false;
    bool has_monospaced_ = false;
    bool has_proportional_ = false;
    std::optional<int> first_position_;
    bool is_level_ = true;  // All its text is at one height, so none is raised against the rest.
};

// For text that reaches a line later, as part of a formula.
std::string with_shift_marks(std::string_view text, Shift shift);

}  // namespace weirline::stages
