#include "targets.hpp"

#include <weirline/units.hpp>

#include <cmath>

namespace weirline::fuzz {
namespace {

constexpr double largest_parsed = 1e18;

// Printing keeps two decimals of a unit, and so may round the very largest values out of range.
template <class Parse>
void check_printed(double value, const std::string& printed, double least_step, Parse parse) {
    require(value >= 0 && value <= largest_parsed, "a quantity is far from overflow", printed);
    if (value > largest_parsed * 0.99) return;
    require(std::abs(parse(printed) - value) <= value / 100 + least_step, "a printed quantity reads back",
            printed);
}

double bytes_in(std::string_view text) { return static_cast<double>(parse_bytes(text).value().count); }
double time_in(std::string_view text) { return static_cast<double>(parse_duration(text).value().count()); }

void check_rate(const Rate& rate, std::string_view text) {
    require(rate.is_valid() && std::isfinite(rate.a_second()), "a rate is valid");
    if (const auto period = parse_duration(text.substr(text.find('/') + 1)))
        require(*period == rate.per, "a period means what it means alone");
    const auto period = static_cast<double>(rate.per.count());
    if (period < 1000 || period > largest_parsed * 0.99) return;
    const Rate again = parse_rate(to_string(rate)).value();
    require(again.count == rate.count && abs(again.per - rate.per) <= rate.per / 100,
            "a printed rate reads back", to_string(rate));
}

}  // namespace

bool units(std::string_view input) {
    const auto size = parse_bytes(input);
    const auto time = parse_duration(input);
    const auto rate = parse_rate(input);
    require((size ? 1 : 0) + (time ? 1 : 0) + (rate ? 1 : 0) <= 1, "a text is one kind of quantity");
    if (size) check_printed(bytes_in(input), to_string(*size), 0, bytes_in);
    if (time) check_printed(time_in(input), to_string(*time), 10, time_in);
    if (rate) check_rate(*rate, input);
    return size || time || rate;
}

}  // namespace weirline::fuzz
