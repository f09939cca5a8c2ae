// The quick ways through bytes and JSON are held to the plain ones.

#include "support/effort.hpp"

#include <weirline/byte_finder.hpp>
#include <weirline/error.hpp>
#include <weirline/record_builder.hpp>

#include <catch2/catch.hpp>

#include <random>

namespace weirline::testing {
namespace {

std::string random_members(std::minstd_rand& chance) {
    const auto pick = [&](std::initializer_list<const char*> choices) {
        return std::string(choices.begin()[chance() % choices.size()]);
    };
    std::string text = "{";
    for (std::size_t left = chance() % 6; left > 0; --left) {
        text += pick({"", " ", "  "}) +
                pick({R"("a")", R"("")", R"("é")", R"("a\"b")", R"("a rather long name")"}) +
                pick({":", ": ", ":", " : ", ":\t"}) +
                pick({"1", "-0.50e+3", "true", "false", "null", R"("")", R"("a, b}")", R"("\u00e9\n")",
                      "[1, {}]", R"({"b": "}"})",
                      R"("a text that is too long to stand in its cell, or in sixty-four bytes")"}) +
                pick({"", "", " "}) + (left > 1 ? "," : "");
    }
    text += '}';
    const std::size_t place = chance() % text.size();
    if (chance() % 2 == 0 && static_cast<unsigned char>(text[place]) < 0xC0 &&
        (static_cast<unsigned char>(text[place]) & 0xC0U) != 0x80)
        text.replace(place, chance() % 2, pick({"", ",", "\"", "}", "{", ":", "0", "\\", "\n", "e"}));
    return text;
}

template <class Parse>
std::string outcome_of(Parse parse) try {
    return parse();
} catch (const StageError& error) {
    return error.error().kind;
}

}  // namespace

TEST_CASE("every width of vector finds the bytes that a plain loop finds") {
    std::minstd_rand chance(1);
    const auto byte = [&] { return static_cast<std::uint8_t>(chance()); };
    for (std::size_t size = 0; size < 1000; ++size) {
        const ByteClass wanted{byte(), byte(), {static_cast<char>(byte()), static_cast<char>(byte())}};
        // A vector has no spare byte at its end, so the sanitizer sees a read past it.
        std::vector<char> text(size % 260);
        std::vector<std::size_t> expected;
        for (std::size_t at = 0; at < text.size(); ++at) {
            text[at] = static_cast<char>(byte());
            if (wanted.has(text[at])) expected.push_back(at);
        }
        for (const ByteMarker& marker : byte_markers()) {
            INFO(marker.name);
            ByteFinder finder({text.data(), text.size()}, wanted, marker);
            REQUIRE(ByteFinder(finder).count() == expected.size());
            std::vector<std::size_t> found;
            for (std::size_t at = 0; (at = finder.next()) < text.size();) found.push_back(at);
            REQUIRE(found == expected);
        }
    }
}

TEST_CASE("a record is built from JSON as the parser reads it, and refused when that refuses") {
    std::minstd_rand chance(2);
    RecordBuilder builder;
    JsonParser parser;
    int refused = 0;
    constexpr int texts = usual_or_sanitized(40'000, 4'000);
    for (int count = 0; count < texts; ++count) {
        const std::string text = random_members(chance);
        INFO(text);
        const std::string built = outcome_of([&] {
            std::string json;
            if (builder.add_json(text) == Json::Type::object) append_json(json, builder.take());
            return json;
        });
        REQUIRE(built == outcome_of([&] {
                    const Json value = parser.parse(text);
                    return value.is(Json::Type::object) ? to_json(value) : "";
                }));
        refused += built == "json" ? 1 : 0;
    }
    CHECK(refused > texts / 10);
    CHECK(refused < texts / 2);
}

}  // namespace weirline::testing
