#include "lib/html/marks.hpp"

#include "lib/text/shifted_text.hpp"

#include <weirline/text.hpp>

#include <algorithm>

namespace weirline::stages {
namespace {

// Like the marks of shifted text, these are bytes that UTF-8 never holds.
constexpr char struck_mark = '\xFB';
constexpr char struck_end_mark = '\xFC';

bool is_digit(char byte) { return byte >= '0' && byte <= '9'; }

// Markdown's tildes hold only within a line, and with no space on their inner side.
void append_struck(std::string_view text, std::string& out) {
    while (!text.empty()) {
        const std::string_view line = text.substr(0, std::min(text.find('\n'), text.size() - 1) + 1);
        text.remove_prefix(line.size());
        const std::string_view words = trim(line);
        if (words.empty()) {
            out += line;
            continue;
        }
        out.append(line.data(), words.data()).append("~~").append(words).append("~~");
        out.append(words.data() + words.size(), line.data() + line.size());
    }
}

void spell_strikes(std::string& text) {
    if (text.find(struck_mark) == std::string::npos) return;
    std::string out;
    out.reserve(text.size());
    for (std::string_view rest = text; !rest.empty();) {
        const std::size_t start = std::min(rest.find(struck_mark), rest.size());
        out += rest.substr(0, start);
        rest.remove_prefix(start);
        std::string struck;
        while (rest.starts_with(struck_mark)) {
            const std::size_t end = std::min(rest.find(struck_end_mark), rest.size());
            struck += rest.substr(1, end - 1);
            rest.remove_prefix(std::min(end + 1, rest.size()));
        }
        // A reader that drops the tildes must not join an old number to a new one.
        const bool ends_in_digit = !struck.empty() && is_digit(struck.back());
        if (!struck.empty() && is_digit(struck.front()) && !out.empty() && is_digit(out.back())) out += ' ';
        append_struck(struck, out);
        if (ends_in_digit && !rest.empty() && is_digit(rest.front())) out += ' ';
    }
    text = std::move(out);
}

}  // namespace

void TextMarks::open(Look look) {
    if (look.has(Look::struck) && struck_depth_++ == 0) waiting_ += struck_mark;
    if (look.has(Look::raised)) waiting_ += raised_mark;
    if (look.has(Look::lowered)) waiting_ += lowered_mark;
    if (look.has(Look::ruby)) waiting_ += '(';
}

std::string TextMarks::close(Look look) {
    std::string ends;
    if (look.has(Look::ruby)) close_one('(', ')', ends);
    if (look.has(Look::lowered)) close_one(lowered_mark, shift_end_mark, ends);
    if (look.has(Look::raised)) close_one(raised_mark, shift_end_mark, ends);
    if (look.has(Look::struck) && --struck_depth_ == 0 && take_waiting_strike().empty())
        ends += struck_end_mark;
    return ends;
}

void TextMarks::close_one(char mark, char end_mark, std::string& ends) {
    waiting_.ends_with(mark) ? waiting_.pop_back() : ends.push_back(end_mark);
}

std::string TextMarks::take_waiting_strike() {
    return std::string(std::erase(waiting_, struck_mark), struck_mark);
}

void TextMarks::begin_line() {
    if (struck_depth_ > 0 && waiting_.find(struck_mark) == std::string::npos)
        waiting_.insert(0, 1, struck_mark);
}

void TextMarks::spell(std::string& text) {
    spell_strikes(text);
    spell_shifts(text);
}

}  // namespace weirline::stages
