#include "lib/formats/office/run_line.hpp"

#include "lib/text/shifted_text.hpp"

#include <weirline/text.hpp>

#include <algorithm>
#include <cctype>
#include <cstdlib>
#include <utility>

namespace weirline::stages {
namespace {

// In half points. Converters move ordinary text by less than this, to copy a page's layout.
constexpr int least_clear_shift = 4;
constexpr std::string_view spaces = " \t\n";
constexpr std::string_view strike_mark = "~~";

bool is_alphanumeric(char byte) { return std::isalnum(static_cast<unsigned char>(byte)) != 0; }

}  // namespace

std::string with_shift_marks(std::string_view text, Shift shift) {
    if (shift == Shift::none) return std::string(text);
    return (shift == Shift::raised ? raised_mark : lowered_mark) + std::string(text) + shift_end_mark;
}

void RunLine::add(std::string_view text, const RunProperties& run) {
    if (drops_spaces_) text.remove_prefix(std::min(text.find_first_not_of(spaces), text.size()));
    if (text.empty()) return;
    const Shift shift = shift_of(run);
    const std::size_t indent = text.find_first_not_of(spaces);
    if (indent == std::string_view::npos) return append(text, shift, false);

    (run.font == Font::monospaced ? has_monospaced_ : has_proportional_) = true;
    if (shift == Shift::none) size_on_line_ = run.size;
    if (!first_position_) first_position_ = run.position.value_or(0);
    if (*first_position_ != run.position.value_or(0) || run.shift.value_or(Shift::none) != Shift::none)
        is_level_ = false;

    const bool is_struck = run.struck == true || run.struck_twice == true;
    if (!is_struck) end_strike();
    if (is_struck && !std::exchange(is_struck_, true)) {
        text_.append(text.substr(0, indent)).append(strike_mark);
        text.remove_prefix(indent);
        last_byte_ = '~';
    }
    append(text, shift, false);
}

void RunLine::add_formula(std::string_view formula) {
    if (formula.empty()) return;
    end_strike();
    is_level_ = false;
    append(formula, Shift::none, true);
}

void RunLine::add_note_mark(std::string_view mark) {
    if (mark.empty()) return;
    is_level_ = false;
    append(mark, Shift::raised, true);
}

void RunLine::add_space() {
    append(" ", Shift::none, false);
    drops_spaces_ = true;
}

std::string RunLine::finish() && {
    end_strike();
    if (is_level_ && first_position_.value_or(0) != 0) {
        std::erase_if(text_, [](char byte) {
            return byte == raised_mark || byte == lowered_mark || byte == shift_end_mark;
        });
    }
    spell_shifts(text_);
    return std::move(text_);
}

Shift RunLine::shift_of(const RunProperties& run) const {
    if (run.shift.value_or(Shift::none) != Shift::none) return *run.shift;
    const int position = run.position.value_or(0);
    const bool is_smaller = run.size && size_on_line_ && *run.size < *size_on_line_;
    if (position == 0 || (std::abs(position) < least_clear_shift && !is_smaller)) return Shift::none;
    return position > 0 ? Shift::raised : Shift::lowered;
}

void RunLine::append(std::string_view text, Shift shift, bool stands_apart) {
    const bool would_join = (stands_apart || last_stands_apart_) && shift == last_shift_ &&
                            is_alphanumeric(last_byte_) && is_alphanumeric(text.front());
    // A note's mark after a formula is no power of its last term.
    const bool would_index = last_stands_apart_ && last_shift_ == Shift::none && shift != Shift::none;
    if (would_join || would_index) text_ += ' ';
    shift == Shift::none ? text_.append(text) : text_.append(with_shift_marks(text, shift));
    drops_spaces_ = false;
    last_shift_ = shift;
    last_byte_ = text.back();
    last_stands_apart_ = stands_apart;
}

void RunLine::end_strike() {
    if (!std::exchange(is_struck_, false)) return;
    text_.insert(text_.find_last_not_of(spaces) + 1, strike_mark);
    last_byte_ = '~';
}

}  // namespace weirline::stages
