#include "lib/formats/sheets/cell_format.hpp"

#include <weirline/text.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <chrono>
#include <cmath>

namespace weirline::stages {
namespace {

constexpr std::size_t longest_format = 255;  // As in Excel.
constexpr std::size_t exact_digits = 15;
constexpr double days_to_year_10000 = 2'958'466;
constexpr std::int64_t seconds_a_day = 86'400;
constexpr auto month_names =
    std::to_array<std::string_view>({"January", "February", "March", "April", "May", "June", "July", "August",
                                     "September", "October", "November", "December"});
constexpr auto day_names = std::to_array<std::string_view>(
    {"Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday"});

std::string padded(std::int64_t number, std::size_t size) {
    std::string digits = std::to_string(number);
    return digits.size() < size ? digits.insert(0, size - digits.size(), '0') : digits;
}

}  // namespace

CellFormat::CellFormat(std::string_view code) {
    code = code.substr(0, longest_format);
    const std::string lower = ascii_lower(code);
    is_truth_ = lower == R"("true";"true";"false")";
    if (lower.find_first_not_of('0') == std::string::npos) least_digits_ = lower.size();
    if (lower.find("general") != std::string::npos) return;
    const auto run_at = [&](std::size_t at) {
        return std::min(lower.find_first_not_of(lower[at], at), lower.size()) - at;
    };
    for (std::size_t at = 0; at < lower.size() && lower[at] != ';'; ++at) {
        const char letter = lower[at];
        const std::string_view rest = std::string_view(lower).substr(at);
        if (letter == '"' || letter == '[') {
            const std::size_t end = std::min(lower.find(letter == '"' ? '"' : ']', at + 1), lower.size());
            const std::string inner(code.substr(at + 1, end - at - 1));
            if (letter == '"') {
                fields_.push_back({.text = inner});
            } else if (!inner.empty() && run_at(at + 1) == inner.size() &&
                       std::string_view("hms").find(lower[at + 1]) != std::string::npos) {
                fields_.push_back({lower[at + 1] == 'm' ? 'n' : lower[at + 1], inner.size(), true});
            }
            at = end;
        } else if (letter == '\\' || letter == '_' || letter == '*') {
            if (++at < code.size() && letter == '\\') fields_.push_back({.text = {code[at]}});
        } else if (rest.starts_with("am/pm") || rest.starts_with("a/p")) {
            fields_.push_back({'a', rest.starts_with("am") ? 2U : 1U});
            at += 2 * fields_.back().size;
        } else if (std::string_view("ymdhs").find(letter) != std::string::npos ||
                   (letter == '0' && has('s'))) {
            fields_.push_back({letter, run_at(at)});
            at += fields_.back().size - 1;
        } else {
            fields_.push_back({.text = {code[at]}});
        }
    }
    if (std::ranges::all_of(fields_, [](const Field& field) { return field.letter == 0; })) fields_.clear();
    find_minutes();
}

// "m" is the month, unless it follows hours or comes before seconds.
void CellFormat::find_minutes() {
    Field* last = nullptr;
    for (Field& field : fields_) {
        if (field.letter == 0) continue;
        if (last != nullptr && last->letter == 'h' && field.letter == 'm') field.letter = 'n';
        if (last != nullptr && last->letter == 'm' && field.letter == 's') last->letter = 'n';
        last = &field;
    }
}

bool CellFormat::has(char letter) const { return std::ranges::count(fields_, letter, &Field::letter) > 0; }

CellFormat CellFormat::built_in(int number) {
    switch (number) {
        case 15: return CellFormat("d-mmm-yy");
        case 16: return CellFormat("d-mmm");
        case 17: return CellFormat("mmm-yy");
        case 18: return CellFormat("h:mm AM/PM");
        case 19: return CellFormat("h:mm:ss AM/PM");
        case 20:
        case 32: return CellFormat("h:mm");
        case 21:
        case 33: return CellFormat("h:mm:ss");
        case 22: return CellFormat("yyyy-mm-dd hh:mm");
        case 45: return CellFormat("mm:ss");
        case 46: return CellFormat("[h]:mm:ss");
        case 47: return CellFormat("mm:ss.0");
        default: break;
    }
    const bool is_east_asian_date = (number >= 27 && number <= 36) || (number >= 50 && number <= 58);
    return number == 14 || is_east_asian_date ? CellFormat("yyyy-mm-dd") : CellFormat();
}

std::string CellFormat::show(std::string_view stored, bool counts_from_1904) const {
    if (fields_.empty() && !is_truth_ && stored.find_first_of("eE") == std::string_view::npos) {
        if (stored.find_first_of(".-") == std::string_view::npos && stored.size() < least_digits_)
            return std::string(least_digits_ - stored.size(), '0').append(stored);
        if (stored.size() <= exact_digits || stored.find('.') == std::string_view::npos)
            return std::string(stored);
    }
    double number = 0;
    if (std::from_chars(stored.begin(), stored.end(), number) != std::from_chars_result{stored.end(), {}})
        return std::string(stored);
    if (is_truth_) return number == 0 ? "FALSE" : "TRUE";
    if (!fields_.empty() && std::abs(number) < days_to_year_10000)
        return repair_utf8(show_time(number, counts_from_1904));
    // Excel writes 1.1 as 1.1000000000000001, which is the same number.
    std::array<char, 24> digits{};
    const auto [end, problem] = std::to_chars(digits.begin(), digits.end(), number, std::chars_format::fixed);
    return problem == std::errc() ? std::string(digits.data(), end) : fmt::format("{}", number);
}

std::string CellFormat::show_time(double days, bool counts_from_1904) const {
    using namespace std::chrono;
    const bool is_elapsed = std::ranges::any_of(fields_, &Field::is_elapsed);
    const auto fraction = std::ranges::find(fields_, '0', &Field::letter);
    const std::size_t digits = fraction == fields_.end() ? 0 : std::min<std::size_t>(fraction->size, 3);
    const std::int64_t scale = std::array{1, 10, 100, 1000}.at(digits);
    const std::int64_t ticks =
        std::llround((is_elapsed ? std::abs(days) : days) * seconds_a_day * static_cast<double>(scale));
    const std::int64_t part = (ticks % scale + scale) % scale;
    const seconds since((ticks - part) / scale);
    const auto whole_days = floor<std::chrono::days>(since);
    const hh_mm_ss time(since - whole_days);
    // Excel takes 1900 for a leap year.
    const sys_days origin =
        counts_from_1904 ? 1904y / January / 1 : 1899y / December / (days >= 1 && days < 60 ? 31 : 30);
    const year_month_day date(origin + whole_days);

    std::string text = is_elapsed && days < 0 ? "-" : "";
    const std::int64_t hour = has('a') ? (time.hours().count() + 11) % 12 + 1 : time.hours().count();
    for (const Field& field : fields_) {
        const auto number = [&](std::int64_t value) {
            return padded(value, std::min<std::size_t>(field.size, 2));
        };
        const auto number_or_name = [&](unsigned value, std::string_view name) {
            return field.size <= 2 ? number(value)
                                   : std::string(name.substr(0, field.size == 3   ? 3
                                                                : field.size == 5 ? 1
                                                                                  : name.size()));
        };
        switch (field.letter) {
            case 'y':
                text += field.size <= 2 ? padded(int(date.year()) % 100, 2) : padded(int(date.year()), 4);
                break;
            case 'm':
                text += number_or_name(unsigned(date.month()), month_names.at(unsigned(date.month()) - 1));
                break;
            case 'd':
                text += number_or_name(unsigned(date.day()), day_names.at(weekday(date).c_encoding()));
                break;
            case 'h': text += number(field.is_elapsed ? floor<hours>(since).count() : hour); break;
            case 'n':
                text += number((field.is_elapsed ? floor<minutes>(since) : time.minutes()).count());
                break;
            case 's': text += number((field.is_elapsed ? since : time.seconds()).count()); break;
            case '0': text += padded(part, digits); break;
            case 'a': text.append(time.hours() < 12h ? "AM" : "PM", field.size); break;
            default: text += field.text;
        }
    }
    return text;
}

}  // namespace weirline::stages
