#include "lib/tables/csv_doubts.hpp"

#include <weirline/text.hpp>

#include <algorithm>
#include <charconv>

namespace weirline::stages {
namespace {

// No name, number or address is longer.
constexpr std::size_t longest_judged = 2048;

bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }

// The kinds of characters in a cell.
struct Look {
    explicit Look(std::string_view cell) {
        cell = trim(cell).substr(0, longest_judged);
        const auto has = [&](std::string_view part) { return cell.find(part) != std::string_view::npos; };
        has_digit = std::ranges::any_of(cell, is_digit);
        has_letter = std::ranges::any_of(cell, [](unsigned char byte) { return std::isalpha(byte) != 0; }) ||
                     (!has_digit && std::ranges::any_of(cell, [](unsigned char byte) { return byte > 127; }));
        starts_with_digit = !cell.empty() && is_digit(cell.front());
        has_dot = has(".") && !cell.ends_with('.');
        has_slash = has("/") || has("\\");
        is_dashed = cell.find_first_of("-:", 1) != std::string_view::npos;
        const std::size_t at_sign = cell.find('@', 1);
        is_address = has("://") || (at_sign != std::string_view::npos && !has(" ") &&
                                    cell.find('.', at_sign) != std::string_view::npos);
    }
    bool operator==(const Look&) const = default;

    // A number, a date, a telephone number or the like.
    bool is_figure() const { return has_digit && !has_letter; }
    bool is_date() const { return is_figure() && (has_slash || is_dashed); }

    bool has_digit, has_letter, starts_with_digit, has_dot, has_slash, is_dashed, is_address;
};

// The share of a column's filled cells, below the first row, that pass `test`. Empty if it has none.
template <class Test>
std::optional<double> share_below(std::span<const CsvRow> rows, std::size_t column, Test test) {
    double filled = 0;
    double passed = 0;
    for (const CsvRow& row : rows.subspan(1)) {
        if (column >= row.cells.size() || row.cells[column].empty()) continue;
        ++filled;
        passed += test(row.cells[column]) ? 1 : 0;
    }
    return filled == 0 ? std::nullopt : std::optional(passed / filled);
}

bool is_value(const std::string& cell) {
    const Look look(cell);
    return look.is_figure() || look.is_address;
}

// A word above figures or addresses can only be their name.
bool names_a_column(std::span<const CsvRow> rows) {
    for (std::size_t column = 0; column < rows.front().cells.size(); ++column) {
        const Look name(rows.front().cells[column]);
        if (name.has_letter && !name.is_address && share_below(rows, column, is_value) > 0.7) return true;
    }
    return false;
}

std::optional<double> number_of(std::string_view text) {
    double number = 0;
    const auto [end, problem] = std::from_chars(text.begin(), text.end(), number);
    return problem == std::errc() && end == text.end() ? std::optional(number) : std::nullopt;
}

bool is_year(const std::string& cell) {
    return cell.size() == 4 && number_of(cell) >= 1800 && number_of(cell) <= 2200;
}

// Columns may be named by figures: by years, by a rising series after the first, or by 0, 1, 2.
bool is_series_of_names(std::span<const CsvRow> rows) {
    const std::vector<std::string>& cells = rows.front().cells;
    std::size_t figures = 0;
    bool are_years = share_below(rows, 0, is_year).value_or(0) < 0.5 || !is_year(cells.front());
    bool counts_from_0 = true;
    bool rises = !Look(cells.front()).has_digit;
    std::optional<double> last;
    for (std::size_t column = 0; column < rows.front().width(); ++column) {
        const std::optional<double> number = number_of(cells[column]);
        counts_from_0 = counts_from_0 && number == static_cast<double>(column);
        if (!Look(cells[column]).is_figure()) continue;
        ++figures;
        are_years = are_years && is_year(cells[column]);
        rises = rises && number && last < number;
        last = number;
    }
    return figures > 0 && (are_years || (figures > 1 && (rises || counts_from_0)));
}

// Such as a17, example.org or img/a.png above more of the same.
bool is_like_codes_below(std::span<const CsvRow> rows, std::size_t column) {
    const std::string& cell = rows.front().cells[column];
    const Look look(cell);
    const std::string start = ascii_lower(std::string_view(cell).substr(0, 5));
    if (start.starts_with("col") || start == "field" || !(look.has_digit || look.has_dot || look.has_slash))
        return false;
    return share_below(rows, column, [&](const std::string& other) {
               return Look(other) == look && other.size() <= 3 * cell.size();
           }) >= 0.25;
}

bool has_value_for_name(std::span<const CsvRow> rows, bool is_only_column) {
    const bool is_series = !is_only_column && is_series_of_names(rows);
    for (std::size_t column = 0; column < rows.front().cells.size(); ++column) {
        const Look look(rows.front().cells[column]);
        const auto is_alike = [&](const std::string& cell) {
            return Look(cell).is_figure() && Look(cell).is_date() == look.is_date();
        };
        if (look.is_address) return true;
        if (look.is_figure()) {
            if (is_only_column || (!is_series && share_below(rows, column, is_alike) >= 0.5)) return true;
        } else if ((is_only_column || look.starts_with_digit) && is_like_codes_below(rows, column)) {
            return true;
        }
    }
    return false;
}

std::vector<std::string_view> split_at(std::string_view text, char delimiter) {
    std::vector<std::string_view> pieces;
    for (std::size_t end = 0;
         pieces.size() < CsvRow::most_cells && (end = text.find(delimiter)) != std::string_view::npos;
         text.remove_prefix(end + 1))
        pieces.push_back(text.substr(0, end));
    pieces.push_back(text);
    return pieces;
}

// In a sentence, a space or the end of the line follows each comma.
bool is_prose(std::string_view text, char delimiter) {
    for (std::size_t at = 0; (at = text.find(delimiter, at)) != std::string_view::npos;) {
        if (++at < text.size() && !is_ascii_space(text[at])) return false;
    }
    return true;
}

// The cell's first line would end one row, its last line would begin another, and the rest would be whole.
bool holds_rows(const CsvRow& row, std::size_t column, char delimiter) {
    const std::string_view cell = row.cells[column];
    const std::size_t first_break = cell.find_first_of("\r\n");
    if (first_break == std::string_view::npos) return false;
    const std::size_t last_break = cell.find_last_of("\r\n");
    const auto first = split_at(cell.substr(0, first_break), delimiter);
    const auto last = split_at(cell.substr(last_break + 1), delimiter);
    if (first.size() != row.cells.size() - column || last.size() != column + 1) return false;

    // Text has commas more often than tabs, so there the pieces must also fit their columns.
    for (std::size_t other = 0; delimiter != '\t' && other < row.cells.size(); ++other) {
        if (other == column) continue;
        const std::string_view piece = other < column ? last[other] : first[other - column];
        if (Look(row.cells[other]).is_figure() && !Look(piece).has_digit && Look(piece).has_letter)
            return false;
    }
    std::ptrdiff_t fitting = 0;
    for (const std::string_view line :
         split_at(cell.substr(first_break, last_break - first_break), cell[last_break])) {
        if (!trim(line).empty())
            fitting += std::ranges::count(line, delimiter) + 1 == std::ssize(row.cells) ? 1 : -1;
    }
    return fitting >= 0;
}

}  // namespace

bool looks_like_data(std::span<const CsvRow> rows) {
    const bool is_only_column = rows.front().filled() == 1 && rows.front().width() == 1;
    return !names_a_column(rows) && has_value_for_name(rows, is_only_column);
}

const CsvRow* find_rival_header(std::span<const CsvRow> rows) {
    const CsvRow& top = rows.front();
    if (rows.size() < 3) return nullptr;
    if (top.cells.size() > 1) {
        const CsvRow& next = rows[1];
        const auto named = std::ranges::find_if_not(top.cells, &std::string::empty) - top.cells.begin();
        const bool groups = top.filled() + named < next.width() && next.filled() == next.width() &&
                            std::ranges::none_of(next.cells, is_value);
        return groups && names_a_column(rows.subspan(1)) ? &next : nullptr;
    }
    if (top.cells.front().find_first_of(" `") == std::string::npos) return nullptr;
    std::size_t last_word = 0;
    for (std::size_t index = 1; index < std::min(rows.size(), most_title_rows + 1); ++index) {
        if (rows[index].filled() == 0) continue;
        if (is_value(rows[index].cells.front())) break;
        last_word = index;
    }
    return last_word > 0 && names_a_column(rows.subspan(last_word)) ? &rows[last_word] : nullptr;
}

bool may_head_one_column(const CsvRow& title, std::span<const CsvRow> rows, char delimiter) {
    if (title.cells.size() > 1 || delimiter == '\t' || names_a_column(rows)) return false;
    const std::string& name = title.cells.front();
    const bool is_lower_case_word =
        name.front() >= 'a' && name.front() <= 'z' && name.find_first_of(" .:") == std::string::npos;
    return is_lower_case_word || is_prose(rows.front().line.text, delimiter) || looks_like_data(rows);
}

bool swallows_rows(const CsvRow& row, char delimiter, bool is_spaced) {
    if (row.lines == 1 || row.cells.size() == 1) return false;
    for (std::size_t column = 0; column < row.cells.size(); ++column) {
        if ((delimiter == '\t' || is_spaced || !is_prose(row.cells[column], delimiter)) &&
            holds_rows(row, column, delimiter))
            return true;
    }
    return false;
}

}  // namespace weirline::stages
