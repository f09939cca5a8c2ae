#include <weirline/text.hpp>
#include <weirline/units.hpp>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <span>

namespace weirline {
namespace {

struct Unit {
    std::string_view name;
    double worth;
};

// Each table starts with the units that to_string() uses, in ascending order.
constexpr std::array<Unit, 9> size_units{{{"B", 1},
                                          {"KiB", 0x1p10},
                                          {"MiB", 0x1p20},
                                          {"GiB", 0x1p30},
                                          {"TiB", 0x1p40},
                                          {"kB", 1e3},
                                          {"MB", 1e6},
                                          {"GB", 1e9},
                                          {"TB", 1e12}}};
constexpr std::array<Unit, 12> time_units{{{"us", 1e3},
                                           {"ms", 1e6},
                                           {"s", 1e9},
                                           {"m", 60e9},
                                           {"h", 3600e9},
                                           {"sec", 1e9},
                                           {"min", 60e9},
                                           {"d", 86400e9},
                                           {"second", 1e9},
                                           {"minute", 60e9},
                                           {"hour", 3600e9},
                                           {"day", 86400e9}}};
constexpr std::size_t printed_units = 5;

// About an exabyte, or thirty years: sums of such values stay far from overflow.
constexpr double largest_quantity = 1e18;

bool same_letters(std::string_view left, std::string_view right) {
    return std::ranges::equal(left, right, {}, lower_letter, lower_letter);
}

std::optional<double> parse_quantity(std::string_view text, std::span<const Unit> units) {
    double number = 0;
    const auto [rest, problem] =
        std::from_chars(text.data(), text.data() + text.size(), number, std::chars_format::fixed);
    if (problem != std::errc() || !(number >= 0)) return std::nullopt;
    text.remove_prefix(static_cast<std::size_t>(rest - text.data()));
    if (text.starts_with(' ')) text.remove_prefix(1);
    const auto unit = std::ranges::find_if(units, [&](const Unit& u) { return same_letters(u.name, text); });
    if (unit == units.end() || number * unit->worth > largest_quantity) return std::nullopt;
    return std::round(number * unit->worth);
}

std::string plain_number(double number) {
    std::array<char, 400> digits{};
    return {digits.data(), std::to_chars(digits.begin(), digits.end(), number, std::chars_format::fixed).ptr};
}

std::string format_quantity(double quantity, std::span<const Unit> units) {
    Unit unit = units.front();
    for (const Unit& larger : units.first(printed_units)) {
        if (quantity >= larger.worth) unit = larger;
    }
    return plain_number(std::round(quantity / unit.worth * 100) / 100).append(unit.name);
}

}  // namespace

std::optional<Bytes> parse_bytes(std::string_view text) {
    const auto quantity = parse_quantity(text, size_units);
    if (!quantity) return std::nullopt;
    return Bytes{static_cast<std::size_t>(*quantity)};
}

std::optional<Duration> parse_duration(std::string_view text) {
    const auto quantity = parse_quantity(text, time_units);
    if (!quantity) return std::nullopt;
    return Duration(static_cast<Duration::rep>(*quantity));
}

std::optional<Rate> parse_rate(std::string_view text) {
    std::string bare(text);
    std::erase_if(bare, [](char letter) { return letter == ' ' || letter == '_'; });
    double count = 0;
    const char* const end = bare.data() + bare.size();
    const auto [slash, problem] = std::from_chars(bare.data(), end, count, std::chars_format::fixed);
    if (problem != std::errc() || slash == end || *slash != '/' || count > largest_quantity)
        return std::nullopt;
    const std::string period(slash + 1, end);
    const bool has_number = period.find_first_of(".0123456789") == 0;
    const Rate rate{count, parse_duration(has_number ? period : "1" + period).value_or(Duration())};
    return rate.is_valid() ? std::optional(rate) : std::nullopt;
}

std::string to_string(const Rate& rate) {
    std::string period = to_string(rate.per);
    if (period == "1s" || period == "1h") period.erase(0, 1);
    if (period == "1m") period = "min";
    return plain_number(rate.count) + "/" + period +
           (rate.burst > 1 ? ", burst " + plain_number(rate.burst) : "");
}

std::string to_string(Bytes bytes) { return format_quantity(static_cast<double>(bytes.count), size_units); }

std::string to_string(Duration duration) {
    if (duration == Duration::zero()) return "0s";
    return format_quantity(static_cast<double>(duration.count()), time_units);
}

}  // namespace weirline
