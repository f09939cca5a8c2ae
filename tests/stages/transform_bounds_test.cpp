#include "support/workspace.hpp"

#include <catch2/catch.hpp>

using namespace weirline::testing;
using Catch::Contains;

TEST_CASE("a number that passes through Lua keeps its digits") {
    const auto [expression, result] = GENERATE(table<std::string, std::string>({
        {"get('a')", "12345678901234567890"},
        {"get('absent', b)", "12345678901234567891"},
        {"{b, l[1], a}", "[12345678901234567891,-98765432109876543210,12345678901234567890]"},
        {"{a == b, a < b, b <= a, a > 5, a == get('a'), a == tonumber('12345678901234567890')}",
         "[false,true,false,true,true,true]"},
        {"{'id-' .. a, tostring(b), type(a)}",
         R"(["id-12345678901234567890","12345678901234567891","number"])"},
        {"({[a] = 1, [b] = 2})[get('a')]", "1"},
        {"{a / 1e19 > 1.2, math.max(a, 1) > 1}", "[true,true]"},
        {"{get('price'), l[2], price + 1}", "[1.50,12345678901234567.89,2.5]"},
    }));
    const Workspace here;
    here.write("in.jsonl", R"({"a":12345678901234567890,"b":12345678901234567891,"price":1.50,)"
                           R"("l":[-98765432109876543210,12345678901234567.89]})");
    const Finished run =
        here.run_stages({"read: {path: in.jsonl}", "transform: {keep: r, set: {r: \"" + expression + "\"}}"});
    CAPTURE(expression, run.err);
    CHECK(run.out == "{\"r\":" + result + "}\n");
}

TEST_CASE("a library function that would take hours ends at the timeout") {
    const std::string call = GENERATE("line:match('(.-) (.-)@')", "line:find('(.*) (.*) (.*)@')",
                                      "line:gsub('.-a.-a.-@', '')", "line:gmatch('.- .- .-@')()",
                                      "pcall(string.find, line, '.* .* .*@') or line:find('.* .* .*@')");
    const Workspace here;
    here.write("in.txt", repeated("a ", 100'000) + "\n");
    here.run("stages: [read: {path: in.txt}, {transform: {set: {r: \"" + call +
             "\"}}, timeout: 50ms}, write: {path: out.jsonl}]");
    CHECK(field(here.failures(), "error.kind") == "timeout");
}

TEST_CASE("repeating or moving nothing takes no time") {
    const Finished run = Workspace().run_stages(
        {"read: {records: [x]}",
         R"-(transform: {set: {a: "(''):rep(1 << 60)", b: "pcall(function() table.move({}, 1, 1 << 60, 1) end)"}})-"});
    CHECK(run.out == "{\"line\":\"x\",\"a\":\"\",\"b\":false}\n");
}

TEST_CASE("with each, the timeout is for one element") {
    const Workspace here;
    here.write("in.jsonl", R"({"list":[1,2,3,2,5]})");
    here.run(
        "stages: [read: {path: in.jsonl}, {transform: {each: list, script: 'while item == 2 do end'}, "
        "timeout: 300ms}, write: {path: out.jsonl}]");
    CHECK(column(here.read("out.jsonl"), "item") == Strings{"1", "3", "5"});
    CHECK(column(here.failures(), "error.kind") == Strings{"timeout", "timeout"});
    CHECK_THAT(here.failures(), Contains("after 300ms"));
}
