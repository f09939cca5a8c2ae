#pragma once

#include "lib/common/handle.hpp"

#include <unicode/unum.h>

#include <map>
#include <string>
#include <string_view>

namespace weirline::stages {

// Writes the numbers of lists and notes in the formats that Word has.
class NumberFormats {
public:
    // `language`, such as "de-DE", is that of numbers in words.
    explicit NumberFormats(std::string language) : language_(std::move(language)) {}

    // `format` is a name such as "lowerRoman", or a sample such as "001, 002, 003, ...". A format that is not
    // known, or that has no way to write the number, gives digits.
    std::string write(int number, std::string_view format);

private:
    std::string write_with_icu(int number, UNumberFormatStyle style, const std::string& locale,
                               std::u16string_view rules = {});

    std::string language_;
    std::map<std::string, Handle<UNumberFormat, unum_close>> formatters_;
};

}  // namespace weirline::stages
