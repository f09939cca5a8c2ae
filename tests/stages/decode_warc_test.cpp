#include "stages/decode_files.hpp"

#include <catch2/catch.hpp>

using namespace weirline::testing;
using Catch::Contains;

namespace {

std::string truncated(std::string record) {
    return record.insert(record.find("Content-Type"), "WARC-Truncated: length\r\n");
}

std::string text_response(const std::string& headers, const std::string& body,
                          const std::string& status = "200 OK") {
    return warc_response("http://a/", "Content-Type: text/plain\r\n" + headers, body, status);
}

}  // namespace

TEST_CASE("a WARC revisit is counted") {
    const Finished run =
        decode(Workspace(), "a.warc",
               warc_record("revisit", "http://a/", "application/http", "HTTP/1.1 200 OK\r\n\r\n"));
    CHECK(run.exit_code == 0);
    CHECK_THAT(run.err, Contains("1 WARC revisit"));
}

TEST_CASE("a WARC response that holds a part of its document is marked") {
    const auto mark_of = [](const std::string& record) {
        const std::string out = decode(Workspace(), "a.warc", record).out;
        CHECK(field(out, "text") == "abc");
        return out.find("truncated") == std::string::npos ? "" : field(out, "doc.truncated");
    };
    CHECK(mark_of(text_response("Content-Range: bytes 0-2/9", "abc", "206 Partial Content")) == "range");
    CHECK(mark_of(text_response("Content-Range: bytes 6-8/9", "abc", "206 Partial Content")) == "range");
    CHECK(mark_of(text_response("Content-Range: bytes 0-2/3", "abc", "206 Partial Content")).empty());
    CHECK(mark_of(text_response("Content-Length: 9", "abc")) == "unspecified");
    CHECK(mark_of(text_response("Content-Length: 3", "abc")).empty());
    CHECK(mark_of(text_response("Content-Length: 23\r\nContent-Encoding: gzip", "abc")).empty());
}

TEST_CASE("a truncated WARC record is read as far as it goes") {
    const std::string text = random_letters(4000);
    const std::string cut = without_last(gzip(text), 500);
    const std::string chunked = "Transfer-Encoding: chunked";
    const std::string record =
        GENERATE_COPY(text_response("Content-Encoding: gzip", cut),
                      text_response("Content-Encoding: gzip\r\n" + chunked, "fff\r\n" + cut),
                      text_response(chunked, "800\r\n" + text.substr(0, 0x800) + "\r\n7"));
    const Finished run = decode(Workspace(), "a.warc", truncated(record));
    CHECK(run.exit_code == 0);
    CHECK(field(run.out, "doc.truncated") == "length");
    CHECK(field(run.out, "text").size() > 2000);
    CHECK(text.starts_with(field(run.out, "text")));
    CHECK(decode(Workspace(), "a.warc", record).exit_code != 0);
}
