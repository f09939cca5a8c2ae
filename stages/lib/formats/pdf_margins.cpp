#include "lib/formats/pdf_margins.hpp"

#include <weirline/text.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <map>
#include <numeric>
#include <set>

namespace weirline::stages {
namespace {

constexpr double margin_share = 0.16;
constexpr std::size_t most_margin_rows = 2;
constexpr std::size_t most_margin_cells = 3;
constexpr std::size_t longest_running_head = 300;
// A number that is further from the page's place in the file is rather that of an invoice or the like.
constexpr long most_front_pages = 40;
constexpr std::string_view ascii_digits = "0123456789";

bool is_only_number(std::string_view text) {
    return text.find_first_not_of("0123456789 -–—.[]()") == std::string_view::npos;
}
bool is_roman_number(std::string_view text) {
    return text.size() < 8 && text.find_first_not_of("ivxl") == std::string_view::npos;
}

// Calls `take` with each number of the text, and with the text that is left without it.
template <class Take>
void for_each_number(const std::string& text, Take take) {
    for (std::size_t start = text.find_first_of(ascii_digits); start != std::string::npos;) {
        const std::size_t end = std::min(text.find_first_not_of(ascii_digits, start), text.size());
        int number = 0;
        std::from_chars(&text[start], &text[end], number);
        take(number, text.substr(0, start) + '#' + text.substr(end));
        start = text.find_first_of(ascii_digits, end);
    }
}

// Lines that share one of these are the same but for the page's number.
std::vector<std::string> signatures_of(const MarginLine& line, long page) {
    const std::string place = fmt::format("{} ", std::lround(line.top / 2));
    std::vector<std::string> signatures{place + (is_roman_number(line.text) ? "" : line.text)};
    for_each_number(line.text, [&](long number, const std::string& rest) {
        if (std::abs(number - page) <= most_front_pages || is_only_number(line.text))
            signatures.push_back(fmt::format("{}{} {}", place, rest, number - page));
    });
    return signatures;
}

// Such as "3", "- 3 -" or "Page 3 of 12", which need no other page to show what they are.
bool numbers_page(const MarginLine& line, long page, std::size_t pages) {
    bool does = false;
    for_each_number(ascii_lower(line.text), [&](long number, const std::string& rest) {
        does = does || (number == page && (rest == "#" || rest == "- # -" || rest == "page #" ||
                                           rest == fmt::format("page # of {}", pages)));
    });
    return does;
}

}  // namespace

std::vector<MarginLine> take_margins(PdfPage& page, double height) {
    std::vector<std::size_t> upright(page.size());
    std::iota(upright.begin(), upright.end(), 0);
    std::erase_if(upright, [&](std::size_t at) { return !page[at].is_upright(); });
    const auto rows = rows_of(page, std::move(upright));
    std::vector<PdfWord> firsts;
    firsts.reserve(rows.size());
    for (const auto& row : rows) firsts.push_back(page[row.front()].words.front());
    const auto is_gap_before = [&](std::size_t row) {
        return firsts[row].top - firsts[row - 1].bottom >
               0.8 * std::min(firsts[row].height(), firsts[row - 1].height());
    };
    // The body is the rows from `first` up to `end`, and is never empty.
    std::size_t first = 0;
    for (std::size_t row = 1; row <= most_margin_rows && row < rows.size(); ++row) {
        if (firsts[row - 1].bottom > margin_share * height || rows[row - 1].size() > most_margin_cells) break;
        if (is_gap_before(row) && first == 0) first = row;
    }
    std::size_t end = rows.size();
    for (std::size_t count = 1; count <= most_margin_rows && first + count < rows.size(); ++count) {
        const std::size_t row = rows.size() - count;
        if (firsts[row].top < (1 - margin_share) * height || rows[row].size() > most_margin_cells) break;
        if (is_gap_before(row) && end == rows.size()) end = row;
    }
    // The rows of a table may be as far apart.
    if (first > 0 && rows[first - 1].size() > 1 && rows[first - 1].size() == rows[first].size() &&
        firsts[first].top - firsts[first - 1].bottom < 1.5 * firsts[first].height())
        first = 0;
    if (end < rows.size() && rows[end].size() > 1 && rows[end].size() == rows[end - 1].size() &&
        firsts[end].top - firsts[end - 1].bottom < 1.5 * firsts[end].height())
        end = rows.size();
    std::vector<MarginLine> margins;
    for (std::size_t row = 0; row < rows.size(); ++row) {
        if (row >= first && row < end) continue;
        for (const std::size_t at : rows[row])
            margins.push_back(
                {page_text({{std::exchange(page[at].words, {})}}), firsts[row].top, row < first});
    }
    return margins;
}

std::vector<std::string> without_running_heads(std::vector<PageText> pages) {
    std::map<std::string, std::set<long>> pages_with;
    long number = 0;
    for (const PageText& page : pages) {
        ++number;
        for (const MarginLine& line : page.margins) {
            if (line.text.size() > longest_running_head) continue;
            for (std::string& signature : signatures_of(line, number))
                pages_with[std::move(signature)].insert(number);
        }
    }
    // In a longer file, two pages may share a heading by chance.
    const std::size_t enough = pages.size() < 6 ? 2 : 3;
    std::vector<std::string> texts;
    for (PageText& page : pages) {
        number = std::ssize(texts) + 1;
        const auto is_running = [&](const MarginLine& line) {
            return line.text.size() <= longest_running_head &&
                   (numbers_page(line, number, pages.size()) ||
                    std::ranges::any_of(signatures_of(line, number), [&](const std::string& one) {
                        return pages_with[one].size() >= enough;
                    }));
        };
        std::array<std::string, 2> kept;  // Below and above the body.
        std::array<const MarginLine*, 2> last{};
        for (const MarginLine& line : page.margins) {
            if (is_running(line)) continue;
            const MarginLine* before = std::exchange(last.at(line.is_head ? 1 : 0), &line);
            kept.at(line.is_head ? 1 : 0) += (before == nullptr         ? ""
                                              : before->top == line.top ? "\t"
                                                                        : "\n") +
                                             line.text;
        }
        texts.emplace_back(trim(kept[1] + "\n\n" + std::exchange(page.body, {}) + "\n\n" + kept[0]));
    }
    return texts;
}

}  // namespace weirline::stages
