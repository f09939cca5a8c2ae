#include <weirline/error.hpp>
#include <weirline/secrets.hpp>
#include <weirline/template.hpp>
#include <weirline/units.hpp>

#include <catch2/catch.hpp>

using namespace weirline;
using namespace std::chrono_literals;
using Catch::Contains;

namespace {

Record record_of(std::string_view json) { return Record(JsonParser().parse(json).object()); }

}  // namespace

TEST_CASE("JSON is written as it came") {
    const std::string json =
        GENERATE(R"({"z":9007199254740993,"a":1.10,"e":[],"o":{},"n":null,"x":-0.0E+5,"t":true})",
                 R"([123456789012345678901234567890,"é\n\"\\\u0001"])", "1", R"("text")", "null");
    CHECK(to_json(JsonParser().parse(json)) == json);
}

TEST_CASE("what is not JSON is refused") {
    const std::string text =
        GENERATE("", " ", "{", "[1,]", "01", "1.", "-", "+1", "1e", "nul", "truee", "{} x", "{}{}", "1,2",
                 "1] [2", "1]", R"({"a":1,})", R"({"a" 1})", R"({a:1})", R"({"a":[1}})", R"("\q")",
                 "\"\xFF\"", "NaN", "[1 2]", R"({"a":"b" "c":1})");
    CAPTURE(text);
    CHECK_THROWS_AS(JsonParser().parse(text), StageError);
}

TEST_CASE("JSON that is nested without end is refused") {
    CHECK_THROWS_WITH(JsonParser().parse(std::string(100'000, '[') + std::string(100'000, ']')),
                      Contains("nested"));
}

TEST_CASE("a string is always valid UTF-8") { CHECK(to_json(Json("a\xFF")) == "\"a\uFFFD\""); }

TEST_CASE("a value stays text in a URL") {
    const Record record =
        record_of(R"({"id":"a/b?c=d#e f\n","base":"http://h/x","up":"..","user":{"ids":[7]},"none":null})");
    CHECK(Template("http://h/{{id}}?q={{ user.ids.0 }}").render_url(record) ==
          "http://h/a%2Fb%3Fc%3Dd%23e%20f%0A?q=7");
    CHECK(Template("{{base}}/{{base|raw}}").render_url(record) == "http://h/x/http://h/x");
    CHECK(Template("{{{{id}} {{{up}}}").render(record) == "{{id}} {..}");
    CHECK_THROWS_WITH(Template("http://h/a/{{up}}/b").render_url(record), Contains("change the URL's path"));
    CHECK_THROWS_WITH(Template("http://h/a/{{x}}.{{y}}").render_url(Record({{"x", "."}, {"y", ""}})),
                      Contains("change the URL's path"));
    CHECK(Template("http://h/{{up}}a?b=/{{up}}").render_url(record) == "http://h/..a?b=/..");
    CHECK_THROWS_WITH(Template("{{bsae}}").render(record), Contains("did you mean \"base\""));
    CHECK_THROWS_WITH(Template("{{none}}").render(record), Contains("is null"));
}

TEST_CASE("a value never leads a path out of its folder") {
    const Record record = record_of(R"({"name":"a/b","up":"../x","dots":"..","root":"/etc/x"})");
    CHECK(Template("out/{{name}}.txt").render_path(record) == "a%2Fb.txt");
    CHECK(Template("out/{{name|raw}}.txt").render_path(record) == "a/b.txt");
    CHECK(Template("out/{{up}}").render_path(record) == "..%2Fx");
    CHECK_THROWS(Template("out/{{up|raw}}").render_path(record));
    CHECK_THROWS(Template("out/{{dots}}/x").render_path(record));
    CHECK_THROWS(Template("{{root|raw}}").render_path(record));
}

TEST_CASE("secrets are hidden, also when encoded, and a short one only where it stands alone") {
    Secrets secrets;
    secrets.add("KEY", "s3cret/key");
    secrets.add("size", "1");
    CHECK(secrets.hide("s3cret/key http://127.0.0.1/?k=s3cret%2Fkey&n=1&m=10") ==
          "${KEY} http://127.0.0.1/?k=${KEY}&n=${size}&m=10");
}

TEST_CASE("sizes and times are read with their units") {
    CHECK(parse_bytes("512KiB") == kibibytes(512));
    CHECK(parse_bytes("1.5 mb") == Bytes{1'500'000});
    CHECK(parse_duration("250ms") == 250ms);
    CHECK(parse_duration("5m") == 5min);
    for (const char* wrong : {"", "10", "-1s", "1e3s", "nans", "infs", "99999999999h", "1 parsec"})
        CHECK_FALSE(parse_duration(wrong));
    CHECK(to_string(mebibytes(8)) == "8MiB");
    CHECK(to_string(Duration(1500ms)) == "1.5s");
}
