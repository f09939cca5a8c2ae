// Simple expressions and plain rows of CSV take quick ways, which have to agree with Lua and with libcsv.

#include "support/effort.hpp"
#include "support/workspace.hpp"

#include <catch2/catch.hpp>

#include <random>

using namespace weirline::testing;

namespace {

std::string one_of(std::minstd_rand& chance, std::initializer_list<const char*> choices) {
    return choices.begin()[chance() % choices.size()];
}

std::string random_expression(std::minstd_rand& chance, int depth) {
    if (depth == 0 || chance() % 4 == 0)
        return one_of(chance,
                      {"a", "b", "a", "b", "c.d", "1", "0", "2.5", "'7'", "nil", "true", "9007199254740992"});
    const std::string left = random_expression(chance, depth - 1);
    if (chance() % 3 == 0)
        return one_of(chance, {"not ", "- ", "tonumber", "len", "words", ""}) + "(" + left + ")";
    return left +
           one_of(chance, {" + ", " - ", " * ", " / ", " == ", " ~= ", " < ", " >= ", " and ", " or "}) +
           random_expression(chance, depth - 1);
}

}  // namespace

TEST_CASE("a simple expression gives what Lua gives") {
    const Strings values{"0",
                         "-0.0",
                         "1",
                         "-3",
                         "1.0",
                         "2.50",
                         "1e300",
                         "9007199254740993",
                         "123456789012345678901",
                         R"("7")",
                         R"(" 7")",
                         R"("0x10")",
                         R"("1e2")",
                         R"("nan")",
                         R"("é b")",
                         R"("")",
                         "null",
                         "false",
                         "[1]"};
    const Workspace here;
    std::string records;
    for (const std::string& a : values) {
        for (const std::string& b : values)
            records.append(R"({"a":)")
                .append(a)
                .append(R"(,"b":)")
                .append(b)
                .append(R"(,"c":{"d":)")
                .append(a)
                .append("}}\n");
    }
    here.write("in.jsonl", records);
    // The records that fail are missing from the output.
    const auto results_of = [&](const std::string& code) {
        return here
            .run("ordered: true\nstages: [read: {path: in.jsonl}, transform: {set: {r: \"" + code +
                     "\"}}, write: {path: '-'}]",
                 {"--quiet"})
            .out;
    };
    std::minstd_rand chance(3);
    std::size_t results = 0;
    for (int count = 0; count < usual_or_sanitized(100, 5); ++count) {
        // In brackets, since a bare field is copied without being worked out.
        const std::string code = "(" + random_expression(chance, 3) + ")";
        INFO(code);
        const std::string quick = results_of(code);
        REQUIRE(quick == results_of("(function() return " + code + " end)()"));
        results += lines_of(quick).size();
    }
    CHECK(results > 300);
}

TEST_CASE("a row of CSV is read alike among the first rows and later") {
    constexpr std::size_t rows = 150;  // Fewer than the sample, which libcsv reads.
    std::minstd_rand chance(GENERATE(1, 2, 3));
    std::string lines;
    for (std::size_t row = 0; row < rows; ++row) {
        for (std::size_t left = chance() % 8 == 0 ? 1 + chance() % 4 : 3; left > 0; --left) {
            lines += one_of(chance, {"x", "", " y ", "\tz", "é", "1.5", R"("a,b")", R"("")", R"(" p ")",
                                     R"( "q")", R"("q" )", R"("a""b")", R"(5" disk)", "x y"});
            lines += left > 1 ? "," : one_of(chance, {"\n", "\r\n"});
        }
    }
    const auto records_after = [&](std::size_t plain_rows) {
        const Workspace here;
        here.write("in.csv", "a,b,c\n" + repeated("1,2,3\n", plain_rows) + lines);
        const Strings records =
            lines_of(here.run_stages({"read: {path: in.csv, delimiter: ',', header: 1}"}).out);
        REQUIRE(records.size() > plain_rows + rows / 2);
        return Strings(records.begin() + static_cast<std::ptrdiff_t>(plain_rows), records.end());
    };
    CHECK(records_after(1) == records_after(300));
}

TEST_CASE("a cell that is tested for the number that it spells fails, and is not filtered in silence") {
    const Workspace here;
    here.write("in.csv", "id,name\n5,a\n6,b\n");
    const auto kept_by = [&](const std::string& test) {
        return here.run_stages({"read: {path: in.csv}", "transform: {where: \"" + test + "\"}"});
    };
    for (const char* test : {"id == 5", "5 ~= id", "name:upper() == 'A' and (id==5)"})
        CHECK_THAT(kept_by(test).err, Catch::Contains("write tonumber(id)"));
    for (const char* test : {"tonumber(id) == 5", "id == 5 or id == '5'", "0 + id == 5"})
        CHECK(column(kept_by(test).out, "name") == Strings{"a"});
}

TEST_CASE("only buffers between quick stages are larger by default") {
    const Workspace here;
    here.write("in.txt", "a\n");
    const auto buffers = [&](const std::string& stages) {
        REQUIRE(here.run("stages: [read: {path: in.txt}, " + stages + ", write: {path: out}]").exit_code ==
                0);
        return field(here.report(), "stages.1.buffer.limit") + " " +
               field(here.report(), "stages.2.buffer.limit");
    };
    CHECK(buffers("transform: {keep: [line]}") == "1024 1024");
    CHECK(buffers("{transform: {keep: [line]}, buffer: 5}") == "5 1024");
    CHECK(buffers("{transform: {keep: [line]}, rate: 100/s}") == "64 64");
    CHECK(buffers("exec: {command: [cat]}") == "64 64");
}
