#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace weirline::stages {

// One of Excel's number formats. Only those that change what a number means are applied: dates, times, truth
// values, and the leading zeros of a code. Any other gives the stored value, which is not rounded.
class CellFormat {
public:
    CellFormat() = default;
    // `code` is a format such as "d-mmm-yy".
    explicit CellFormat(std::string_view code);
    // One of those that a file names only by number. Where the reader's locale would decide, it is ISO 8601.
    static CellFormat built_in(int number);

    // Old workbooks from the Mac count their days from 1904.
    std::string show(std::string_view stored, bool counts_from_1904) const;

private:
    struct Field {
        char letter =
            0;  // One of "ymdhs", 'n' for minutes, 'a' for AM or PM, '0' for a fraction, or 0 for text.
        std::size_t size = 0;
        bool is_elapsed = false;
        std::string text{};
    };

    void find_minutes();
    bool has(char letter) const;
    std::string show_time(double days, bool counts_from_1904) const;

    std::vector<Field> fields_;  // Empty unless it is a date or a time.
    std::size_t least_digits_ = 0;
    bool is_truth_ = false;
};

}  // namespace weirline::stages
