#pragma once

#include "lib/html/look.hpp"

#include <string>
#include <utility>

namespace weirline::stages {

// Puts marks round raised, lowered, struck and ruby text as it is written, for spell() to replace.
// A mark waits for the next text, so that an element without text leaves none.
class TextMarks {
public:
    void open(Look look);
    // Returns the marks that end the element's text.
    std::string close(Look look);

    bool are_waiting() const { return !waiting_.empty(); }
    // The marks that go before the next text.
    std::string take_waiting() { return std::exchange(waiting_, {}); }
    // The same for the mark of struck text alone.
    std::string take_waiting_strike();
    // For a writer that spells each line alone: struck text goes on in the next.
    void begin_line();

    // Gives 10^6, ~~40~~ 55 and 漢(kan).
    static void spell(std::string& text);

private:
    void close_one(char mark, char end_mark, std::string& ends);

    std::string waiting_;
    std::size_t struck_depth_ = 0;
};

}  // namespace weirline::stages
