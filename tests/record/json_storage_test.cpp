#include <weirline/error.hpp>
#include <weirline/json.hpp>

#include <fmt/format.h>
#include <catch2/catch.hpp>

#include <random>
#include <thread>

namespace weirline::testing {

TEST_CASE("a packed vector takes four bytes a number, and is written with the values that it came with") {
    enum Spelling { shortest_float, widened_float, any_double };
    const Spelling spelling = GENERATE(shortest_float, widened_float, any_double);
    std::mt19937 random(1);  // Seeded, so that a failure repeats
    Json::Array numbers;
    for (int index = 0; index < 1536; ++index) {
        const double number = std::normal_distribution(0.0, 0.03)(random);
        const auto narrow = static_cast<float>(number);
        numbers.push_back(
            Json::from_number_token(spelling == shortest_float
                                        ? fmt::to_string(narrow)
                                        : fmt::to_string(spelling == widened_float ? narrow : number))
                .value());
    }
    const Json packed = Json(numbers).packed();
    CHECK(packed.byte_size() < 1536 * (spelling == any_double ? 8U : 4U) + 128);
    CHECK(to_json(packed) == to_json(numbers));
    CHECK(packed.floats() == Json(numbers).floats());
    CHECK(packed.array().back().text() == numbers.back().text());
    CHECK(to_json(JsonParser().parse(R"([1.50,"a"])").packed()) == R"([1.50,"a"])");
}

TEST_CASE("a record's nested values read and write as if they had been taken apart at once") {
    const std::string text =
        R"({"a": [ 1.50 , {"b\u00e4" : "x\/\n", "c": [], "d": {}}, null, true ], "v": [0.5, -1e2], "e": []})";
    const auto members = std::get<Json::Object>(JsonParser().parse_members(text));
    const Json whole = JsonParser().parse(text);
    CHECK(to_json(members) == to_json(whole));
    CHECK(Json(members).byte_size() >= whole.byte_size());
    CHECK(members[1].value.floats() == std::vector{0.5F, -100.0F});
    CHECK(members[2].value.floats() == std::vector<float>());
    CHECK_FALSE(members[0].value.floats());
    const Json* seen = nullptr;
    std::jthread other([&] { seen = members[0].value.array().data(); });
    CHECK(members[0].value.array().at(1).find("bä")->text() == "x/\n");
    other.join();
    CHECK(seen == members[0].value.array().data());
    CHECK_THROWS_AS(JsonParser().parse_members(R"({"a": [01]})"), StageError);
}

}  // namespace weirline::testing
