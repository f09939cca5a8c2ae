#include "support/workspace.hpp"

#include <catch2/catch.hpp>

using namespace weirline::testing;
using Catch::Contains;

namespace {

Finished transform(const Workspace& here, const std::string& records, const std::string& options) {
    here.write("in.jsonl", records);
    return here.run_stages({"read: {path: in.jsonl}", "transform: " + options});
}

}  // namespace

TEST_CASE("a transform reshapes a record") {
    const auto [record, options, result] = GENERATE(table<std::string, std::string, std::string>({
        {R"({"a":1,"b":2})", "{set: {a: b, b: a, c.d: a + b}}", R"({"a":2,"b":1,"c":{"d":3}})"},
        {R"({"id":9007199254740992,"p":1.10})", "{set: {next: id + 1, q: p}}",
         R"({"id":9007199254740992,"p":1.10,"next":9007199254740993,"q":1.10})"},
        {R"({"t":"é b\n c","l":[1,null]})",
         R"-({set: {n: len(t), w: words(t), m: len(l), g: 'get("x.y", 5)'}, drop: [t, l]})-",
         R"({"n":6,"w":3,"m":2,"g":5})"},
        {R"({"t":"abc"})", "{set: {t: 'sha256(t):sub(1, 8)'}}", R"({"t":"ba7816bf"})"},
        {R"({"type":"x","words":"a b","odd name":1})",
         R"({where: 'type == "x" and record["odd name"] == 1', set: {n: words(record.words)}, keep: n})",
         R"({"n":2})"},
        {R"({"a":1})", R"({set: {t: '"{{a}}"', l: '{ {a} }'}, drop: a})", R"({"t":"{{a}}","l":[[1]]})"},
        {R"({"a":null})", "{where: not a and a == null}", R"({"a":null})"},
        {R"({"a":1,"b":2,"c":{"d":3}})", "{rename: {a: b, b: a, c.d: e, absent: f}}",
         R"({"b":1,"a":2,"c":{},"e":3})"},
        {R"({"doc":{"title":"t","type":"x"},"z":1,"y":2})", "{keep: [y, doc.title, absent]}",
         R"({"y":2,"doc":{"title":"t"}})"},
        {R"({"k":0,"l":[1,2,3]})", "{each: l, as: n, where: n > 1}", "{\"k\":0,\"n\":2}\n{\"k\":0,\"n\":3}"},
        {R"({"a":1})", "{set: {b: a + 1}, script: record.c = b + 1, rename: {c: d}, keep: [d]}",
         R"({"d":3})"},
        {R"({"a":1})", "{script: 'record = {b = a}'}", R"({"b":1})"},
    }));
    const Finished run = transform(Workspace(), record, options);
    CAPTURE(options, run.err);
    CHECK(run.out == result + "\n");
}

TEST_CASE("a script leaves what it does not touch exactly as it came") {
    const std::string untouched =
        R"("z":1.10,"big":123456789012345678901234567890,"e":[],"o":{},"n":null,"l":[null,{"b":1,"a":2.50},null])";
    CHECK(transform(Workspace(), "{" + untouched + R"(,"gone":1})",
                    "{script: 'record.gone = nil; record.added = {1}'}")
              .out == "{" + untouched + ",\"added\":[1]}\n");
}

TEST_CASE("where and a script's false drop records, and nothing carries over between them") {
    const Workspace here;
    const Finished run = transform(here, "{\"n\":1}\n{\"n\":2}\n{\"n\":3}\n{\"n\":4}\n",
                                   "{where: n > 1, script: 'if n == 2 then leaked = 1; return false end; if "
                                   "n == 4 then return leaked end'}\n  concurrency: 1");
    CHECK(run.out == "{\"n\":3}\n");
    CHECK(number(here.report(), "stages.1.dropped") == 2);
    CHECK_THAT(here.failures(), Contains("no field \\\"leaked\\\""));
}

TEST_CASE("a faulty expression fails its record and says why") {
    const auto [options, message] = GENERATE(table<std::string, std::string>({
        {"{where: stauts == 'spam'}", "no field \"stauts\"; did you mean \"status\""},
        {"{set: {plan: \"free\"}}", "write \"'free'\""},
        {"{where: type == 'spam'}", "no field \"type\""},
        {"{set: {x: 1/0}}", "finite"},
        {"{where: get('size') > 1}", "null or absent"},
        {"{where: status > 1}", "tonumber(name)"},
        {"{each: status}", "not a list"},
        {"{script: 'io.open(\"x\")'}", "no field \"io\""},
        {"{script: 'load(\"return 1\")'}", "no function \"load\""},
        {"{script: 'record.me = record'}", "holds itself"},
        {"{script: 'local s = string.rep(\"x\", 1e9)'}", "64MiB"},
        {"{script: 'local t = {} while true do t[#t + 1] = {} end'}\n  timeout: 1h", "64MiB"},
        {"{script: 'while true do pcall(function() while true do end end) end'}\n  timeout: 50ms",
         "timeout of 50ms"},
    }));
    const Workspace here;
    CHECK(transform(here, R"({"status":"ok"})", options).exit_code == 1);
    CHECK_THAT(field(here.failures(), "error.message"), Contains(message));
    CHECK(field(here.failures(), "record") == R"({"status":"ok"})");
}

TEST_CASE("one element of a list fails alone") {
    const Workspace here;
    const Finished run = transform(here, R"({"l":[1,"x",3]})", "{each: l, set: {item: item * 2}}");
    CHECK(column(run.out, "item") == Strings{"2", "6"});
    CHECK(field(here.failures(), "record") == R"({"l":["x"]})");
}

TEST_CASE("words are counted alike wherever their spaces and wide letters fall") {
    std::string lines;
    Strings counts;
    for (std::size_t count = 1; count < 60; ++count) {
        std::string text;
        for (std::size_t word = 0; word < count; ++word)
            text += repeated(word % 7 == 3 ? "é" : "a", 1 + (count + word) % 19) + (word % 5 == 2   ? "\u2003"
                                                                                    : word % 3 == 0 ? " \t"
                                                                                                    : " ");
        lines += text + "\n";
        counts.push_back(std::to_string(count));
    }
    const Workspace here;
    here.write("in.txt", lines);
    CHECK(sorted(column(here.run_stages({"read: {path: in.txt}", "transform: {set: {n: words(line)}}"}).out,
                        "n")) == sorted(counts));
}

TEST_CASE("a field that no record has draws a warning, and one that some have does not") {
    const std::string options =
        GENERATE("{keep: [nmae, rare]}", "{drop: [nmae, rare]}", "{rename: {nmae: a, rare: b}}");
    const Finished run = transform(Workspace(), "{\"name\":1}\n{\"name\":2,\"rare\":3}\n", options);
    CHECK(run.exit_code == 0);
    CHECK_THAT(run.err,
               Contains(R"(names "nmae", which no record had; did you mean "name"?)") && !Contains("rare"));
}

TEST_CASE("a list of names without its brackets is explained") {
    CHECK_THAT(transform(Workspace(), R"({"a":1,"b":2})", "{keep: 'a, b'}").err, Contains("put [ and ]"));
}

TEST_CASE("the helpers for JSON, time and base64 work, beside fields of their names") {
    const Finished run = Workspace().run_stages(
        {R"(read: {records: [{timestamp: "2026-01-31T13:00:00+01:00", body: '{"a": [1, 12345678901234567890]}'}]})",
         R"yaml(transform: {set: {at: "timestamp(timestamp)", same: "json(from_json(body))", past: "now() > timestamp('2020-01-01')", basic: "base64('a:b')"}})yaml"});
    CHECK(field(run.out, "at") == "1769860800");
    CHECK(field(run.out, "same") == R"({"a":[1,12345678901234567890]})");
    CHECK(field(run.out, "past") == "true");
    CHECK(field(run.out, "basic") == "YTpi");
    const std::string wrong = GENERATE("from_json('{')", "timestamp('soon')");
    CHECK(Workspace()
              .run_stages({"read: {records: [{}]}", "transform: {where: \"" + wrong + "\"}"})
              .exit_code == 1);
}
