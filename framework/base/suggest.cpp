#include <weirline/suggest.hpp>
#include <weirline/text.hpp>

#include <algorithm>
#include <cctype>
#include <numeric>

namespace weirline {
namespace {

constexpr std::size_t longest_compared = 64;
constexpr std::size_t longest_quoted = 200;

// Edits between two words, ignoring case. Swapping two neighbours is one edit.
std::size_t distance(std::string_view from, std::string_view to) {
    const auto same = [&](std::size_t i, std::size_t j) {
        return lower_letter(from[i - 1]) == lower_letter(to[j - 1]);
    };
    std::vector<std::size_t> older(to.size() + 1);
    std::vector<std::size_t> previous(to.size() + 1);
    std::vector<std::size_t> row(to.size() + 1);
    std::iota(row.begin(), row.end(), 0);
    for (std::size_t i = 1; i <= from.size(); ++i) {
        older.swap(previous);
        previous.swap(row);
        row[0] = i;
        for (std::size_t j = 1; j <= to.size(); ++j) {
            row[j] = std::min({previous[j] + 1, row[j - 1] + 1, previous[j - 1] + (same(i, j) ? 0 : 1)});
            if (i > 1 && j > 1 && same(i, j - 1) && same(i - 1, j))
                row[j] = std::min(row[j], older[j - 2] + 1);
        }
    }
    return row.back();
}

}  // namespace

std::string did_you_mean(std::string_view typed, const std::vector<std::string>& names) {
    if (typed.size() > longest_compared) return {};
    const std::string* nearest = nullptr;
    std::size_t best = std::max<std::size_t>(1, (typed.size() + 1) / 3) + 1;
    for (const std::string& name : names) {
        if (name.size() > longest_compared || name == typed) continue;
        if (const std::size_t edits = distance(typed, name); edits < best) {
            best = edits;
            nearest = &name;
        }
    }
    return nearest == nullptr ? std::string() : "; did you mean " + in_quotes(*nearest) + "?";
}

std::string in_quotes(std::string_view text) {
    std::size_t shown = std::min(text.size(), longest_quoted);
    while (shown > 0 && shown < text.size() && (static_cast<unsigned char>(text[shown]) & 0xC0U) == 0x80U) {
        --shown;
    }
    std::string quoted(1, '"');
    for (const char letter : text.substr(0, shown)) {
        quoted += std::iscntrl(static_cast<unsigned char>(letter)) != 0 ? ' ' : letter;
    }
    return quoted.append(shown < text.size() ? "…\"" : "\"");
}

}  // namespace weirline
