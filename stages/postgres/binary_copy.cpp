#include "postgres/binary_copy.hpp"

#include <weirline/suggest.hpp>
#include <weirline/text.hpp>

#include <endian.h>
#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>

namespace weirline::stages {
namespace {

using CellType = EncodedCell::Type;
using Wire = PostgresColumn::Wire;

constexpr std::uint32_t real_oid = 700;

template <class Integer>
void put_big_endian(std::string& out, Integer number) {
    for (unsigned shift = 8 * sizeof number; shift > 0; shift -= 8)
        out += static_cast<char>(static_cast<std::uint64_t>(number) >> (shift - 8));
}

template <class Integer>
void put_field(std::string& out, Integer number) {
    put_big_endian(out, std::uint32_t{sizeof number});
    put_big_endian(out, number);
}

template <class Integer>
bool put_whole(std::string& out, std::string_view text) {
    const std::optional<Integer> number =
        number_in<Integer>(digits_for(text, ColumnType::integer).value_or(""));
    if (number) put_field(out, *number);
    return number.has_value();
}

template <class Real, class Bits>
bool put_real(std::string& out, std::string_view text) {
    const std::optional<Real> number = number_in<Real>(text.substr(text.starts_with('+') ? 1 : 0));
    if (number) put_field(out, std::bit_cast<Bits>(*number));
    return number.has_value();
}

// Digits in base 10,000, after their count, the first one's power, the sign, and the decimal places.
bool put_numeric(std::string& out, std::string_view text) {
    constexpr long most_places = 16'383;
    const bool is_negative = text.starts_with('-');
    if (is_negative || text.starts_with('+')) text.remove_prefix(1);
    const std::size_t mark = std::min(text.find_first_of("eE"), text.size());
    const std::string_view power =
        mark == text.size() ? "0" : text.substr(mark + (text.substr(mark + 1).starts_with('+') ? 2 : 1));
    const std::optional<std::int16_t> exponent = number_in<std::int16_t>(power);
    std::string digits(text.substr(0, mark));
    const std::size_t point = std::min(digits.find('.'), digits.size());
    digits.erase(point, 1);
    if (!exponent || digits.empty() || std::ssize(digits) > most_places ||
        digits.find_first_not_of("0123456789") != std::string::npos)
        return false;
    const long whole = static_cast<long>(point) + *exponent;
    const long places = std::max(std::ssize(digits) - whole, 0L);
    if (places > most_places) return false;
    const long padding = ((-whole % 4) + 4) % 4;
    digits.insert(0, static_cast<std::size_t>(padding), '0').append(3, '0');
    const auto groups = static_cast<long>(digits.size() / 4);
    put_big_endian(out, static_cast<std::uint32_t>(8 + 2 * groups));
    for (const long head : {groups, (whole + padding) / 4 - 1, is_negative ? 0x4000L : 0L, places})
        put_big_endian(out, static_cast<std::int16_t>(head));
    for (std::size_t at = 0; at + 4 <= digits.size(); at += 4)
        put_big_endian(out, number_in<std::int16_t>(std::string_view(digits).substr(at, 4)).value());
    return true;
}

bool put_boolean(std::string& out, std::string_view text) {
    constexpr std::array<std::string_view, 12> words{"0",  "1",   "false", "true", "f",   "t",
                                                     "no", "yes", "n",     "y",    "off", "on"};
    const auto* const found = std::ranges::find(words, ascii_lower(text));
    if (found != words.end()) put_field(out, static_cast<std::uint8_t>((found - words.begin()) % 2));
    return found != words.end();
}

// Text that is a list or an object, as in a CSV file, is taken for one.
Json structured(const EncodedCell& cell) try {
    const bool is_json = cell.type == CellType::text && trim(cell.bytes).find_first_of("[{") == 0;
    return is_json ? JsonParser().parse(cell.bytes) : json_of_cell(cell);
} catch (const StageError&) {
    return json_of_cell(cell);
}

bool put_vector(std::string& out, const EncodedCell& cell, Wire wire) {
    const std::optional<std::vector<float>> parsed =
        cell.type == CellType::vector ? std::nullopt : structured(cell).floats();
    if (cell.type != CellType::vector && !parsed) return false;
    const std::string_view bytes = parsed ? std::string_view(reinterpret_cast<const char*>(parsed->data()),
                                                             parsed->size() * sizeof(float))
                                          : cell.bytes;
    const auto count = static_cast<std::uint32_t>(bytes.size() / sizeof(float));
    const bool is_array = wire == Wire::real_array;
    if (!is_array && count > INT16_MAX) return false;
    // An array has its dimensions, a flag for nulls, its type, its length and its first index, and a size
    // before each element.
    if (is_array) {
        for (const std::uint32_t head : {20 + 8 * count, 1U, 0U, real_oid, count, 1U})
            put_big_endian(out, head);
    } else {
        for (const std::uint32_t head : {4 + 4 * count, count << 16U}) put_big_endian(out, head);
    }
    const std::size_t stride = is_array ? 8 : 4;
    out.resize(out.size() + stride * count);
    char* to = out.data() + out.size() - stride * count;
    for (std::size_t at = 0; at < bytes.size(); at += sizeof(float), to += stride) {
        std::array<std::uint32_t, 2> element{htobe32(4), 0};
        std::memcpy(&element[1], bytes.data() + at, sizeof(float));
        element[1] = htobe32(element[1]);
        is_array ? std::memcpy(to, element.data(), 8) : std::memcpy(to, &element[1], 4);
    }
    return true;
}

bool put_cell(std::string& out, const EncodedCell& cell, Wire wire) {
    const bool is_spelt = cell.type != CellType::vector && cell.type != CellType::boolean;
    const std::string_view text = cell.type == CellType::vector || wire == Wire::text ? "" : trim(cell.bytes);
    switch (wire) {
        case Wire::smallint: return put_whole<std::int16_t>(out, text);
        case Wire::integer: return put_whole<std::int32_t>(out, text);
        case Wire::bigint: return put_whole<std::int64_t>(out, text);
        case Wire::real: return put_real<float, std::uint32_t>(out, text);
        case Wire::double_precision: return put_real<double, std::uint64_t>(out, text);
        case Wire::numeric: return put_numeric(out, text);
        case Wire::boolean: return put_boolean(out, text);
        case Wire::vector:
        case Wire::real_array: return put_vector(out, cell, wire);
        case Wire::json:
        case Wire::jsonb:
            append_copy_bytes(
                out, (wire == Wire::jsonb ? "\1" : "") +
                         (cell.type == CellType::json ? std::string(text) : to_json(structured(cell))));
            return true;
        default:
            is_spelt ? append_copy_bytes(out, cell.bytes)
                     : append_copy_bytes(out, to_json(json_of_cell(cell)));
            return true;
    }
}

}  // namespace

void begin_copy_row(std::string& out, std::size_t fields) {
    put_big_endian(out, static_cast<std::int16_t>(fields));
}

void append_copy_null(std::string& out) { put_big_endian(out, std::int32_t{-1}); }

void append_copy_bytes(std::string& out, std::string_view bytes) {
    put_big_endian(out, static_cast<std::uint32_t>(bytes.size()));
    out += bytes;
}

void append_copy_cell(std::string& out, const EncodedCell& cell, const PostgresColumn& column) {
    if (put_cell(out, cell, column.wire)) return;
    throw StageError("wrong_type",
                     fmt::format("the column {} is {}, and cannot take {}", in_quotes(column.name),
                                 column.type, in_quotes(to_text(json_of_cell(cell)))));
}

Json json_of_cell(const EncodedCell& cell) {
    switch (cell.type) {
        case CellType::text: return Json::from_text(cell.bytes);
        case CellType::boolean: return cell.bytes == "1";
        case CellType::json: return JsonParser().parse(cell.bytes);
        case CellType::vector: {
            std::vector<float> numbers(cell.bytes.size() / sizeof(float));
            cell.bytes.copy(reinterpret_cast<char*>(numbers.data()), cell.bytes.size());
            return Json::from_floats(numbers);
        }
        default: return Json::from_number_token(cell.bytes).value_or(Json::from_text(cell.bytes));
    }
}

void read_real_array(std::string_view bytes, std::vector<float>& numbers) {
    constexpr std::size_t head = 20;
    numbers.clear();
    if (!bytes.starts_with({"\0\0\0\1\0\0\0\0", 8})) return;
    for (std::size_t at = head + 4; at + 4 <= bytes.size(); at += 8) {
        std::uint32_t bits = 0;
        std::memcpy(&bits, bytes.data() + at, sizeof bits);
        numbers.push_back(std::bit_cast<float>(be32toh(bits)));
    }
}

}  // namespace weirline::stages
