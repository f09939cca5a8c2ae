#pragma once

#include <weirline/config.hpp>

namespace weirline::stages {

// What separates a CSV file's cells.
struct Delimiter {
    char letter = ',';
};

inline void read_config(const Config& config, Delimiter& delimiter) {
    const std::string text = config.text == "tab" || config.text == "\\t" ? "\t" : config.text;
    if (text.size() != 1 || text.find_first_of("\"\r\n") == 0) reject(config, "one character, or tab");
    delimiter.letter = text.front();
}

}  // namespace weirline::stages
