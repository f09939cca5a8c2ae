// Lists of numbers that are stored as machine numbers.

#include "json_access.hpp"

#include <weirline/error.hpp>

#include <fmt/compile.h>

#include <algorithm>
#include <charconv>
#include <cmath>

namespace weirline {
namespace {

using detail::JsonAccess;

constexpr int most_decimals = 20;

using Digits = std::array<char, 352>;  // For the largest double, with its decimals.

template <class Number>
Json packed_list(std::span<const Number> numbers, JsonAccess::Form form, int decimals = 0) {
    Json list = JsonAccess::unopened(Json::Type::array, form,
                                     {reinterpret_cast<const char*>(numbers.data()), numbers.size_bytes()},
                                     numbers.size_bytes());
    JsonAccess::unopened_in(list)->decimals = decimals;
    return list;
}

template <class Number>
std::string_view spelt(Number number, int decimals, Digits& digits) {
    return {
        digits.data(),
        decimals == 0
            ? fmt::format_to(digits.data(), FMT_COMPILE("{}"), number)
            : std::to_chars(digits.begin(), digits.end(), number, std::chars_format::fixed, decimals).ptr};
}

// 0 unless all the numbers in the list's JSON have equally many.
int common_decimals(std::string_view list) {
    std::size_t decimals = 0;
    for (std::size_t at = 1, end = 0; at < list.size(); at = end + 1) {
        end = std::min(list.find(',', at), list.size() - 1);
        const std::string_view number = list.substr(at, end - at);
        const std::size_t own = number.size() - std::min(number.find('.'), number.size() - 1) - 1;
        if (own == 0 || own > most_decimals || (at > 1 && own != decimals) ||
            number.find_first_of("eE") != std::string_view::npos)
            return 0;
        decimals = own;
    }
    return static_cast<int>(decimals);
}

template <class Number>
std::vector<Number> unpacked(std::string_view bytes) {
    std::vector<Number> numbers(bytes.size() / sizeof(Number));
    bytes.copy(reinterpret_cast<char*>(numbers.data()), bytes.size());
    return numbers;
}

template <class Shown, class Number>
void append_numbers(std::string& out, const std::vector<Number>& numbers, int decimals) {
    out += '[';
    for (Digits digits{}; const Number& number : numbers) {
        if (&number != numbers.data()) out += ',';
        out += spelt(Shown{number}, decimals, digits);
    }
    out += ']';
}

// Nothing unless it is a list of numbers that a double holds.
std::optional<std::vector<double>> doubles_of(const Json& list) {
    std::vector<double> numbers;
    if (!list.is(Json::Type::array)) return std::nullopt;
    const JsonAccess::Unopened* const unopened = JsonAccess::unopened_in(list);
    if (unopened == nullptr) {
        for (const Json& one : list.array()) {
            if (!one.is(Json::Type::number) ||
                std::from_chars(one.text().begin(), one.text().end(), numbers.emplace_back()).ec !=
                    std::errc())
                return std::nullopt;
        }
        return numbers;
    }
    const std::string_view content = unopened->content();
    if (unopened->form == JsonAccess::doubles) return unpacked<double>(content);
    for (const char* at = content.begin(); at + 2 < content.end();) {
        const auto [end, problem] = std::from_chars(at + 1, content.end(), numbers.emplace_back());
        if (problem != std::errc()) return std::nullopt;
        at = end;
    }
    return numbers;
}

bool is_float_list(const JsonAccess::Unopened* unopened) {
    return unopened != nullptr &&
           (unopened->form == JsonAccess::floats || unopened->form == JsonAccess::widened_floats);
}

std::optional<std::vector<float>> narrowed(const std::vector<double>& numbers) {
    if (std::ranges::any_of(
            numbers, [](double number) { return std::abs(number) > std::numeric_limits<float>::max(); }))
        return std::nullopt;
    return std::vector<float>(numbers.begin(), numbers.end());
}

}  // namespace

bool JsonAccess::append_unopened(std::string& out, const Json& value) {
    const Unopened* const unopened = unopened_in(value);
    if (unopened == nullptr) return false;
    switch (unopened->form) {
        case floats:
            append_numbers<float>(out, unpacked<float>(unopened->content()), unopened->decimals);
            break;
        case widened_floats:
            append_numbers<double>(out, unpacked<float>(unopened->content()), unopened->decimals);
            break;
        case doubles:
            append_numbers<double>(out, unpacked<double>(unopened->content()), unopened->decimals);
            break;
        default: out += unopened->content();
    }
    return true;
}

Json Json::from_floats(std::span<const float> numbers) {
    if (!std::ranges::all_of(numbers, [](float number) { return std::isfinite(number); }))
        throw StageError("json", "a vector has a number that JSON cannot hold");
    return packed_list(numbers, JsonAccess::floats);
}

std::optional<std::vector<float>> Json::floats() const {
    if (const auto* unopened = JsonAccess::unopened_in(*this); is_float_list(unopened))
        return unpacked<float>(unopened->content());
    const std::optional<std::vector<double>> numbers = doubles_of(*this);
    return numbers ? narrowed(*numbers) : std::nullopt;
}

Json Json::packed() const {
    const auto numbers = is_float_list(JsonAccess::unopened_in(*this)) ? std::nullopt : doubles_of(*this);
    if (!numbers) return *this;
    const std::optional<std::vector<float>> nearest = narrowed(*numbers);
    const int decimals = common_decimals(to_json(*this));
    const auto is_written_as = [decimals, digits = Digits()](double number, float stored) mutable {
        const std::string_view text = spelt(stored, decimals, digits);
        double read = 0;
        std::from_chars(text.begin(), text.end(), read);
        return read == number;
    };
    if (nearest && std::ranges::equal(*numbers, *nearest, is_written_as))
        return packed_list<float>(*nearest, JsonAccess::floats, decimals);
    if (nearest && std::ranges::equal(*numbers, *nearest))
        return packed_list<float>(*nearest, JsonAccess::widened_floats);
    return packed_list<double>(*numbers, JsonAccess::doubles, decimals);
}

}  // namespace weirline
