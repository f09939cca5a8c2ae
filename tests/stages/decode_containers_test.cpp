#include "stages/decode_files.hpp"
#include "support/effort.hpp"

#include <catch2/catch.hpp>

using namespace weirline::testing;
using Catch::Contains;

namespace {

std::string to_file(const std::string& path, const std::string& options, const std::string& more = "") {
    return "stages:\n- read: {format: files, path: " + path + "}\n- decode: {" + options +
           "}\n- write: {path: out.jsonl}\n" + more;
}

Finished retry(const Workspace& here, const std::string& pipeline) {
    here.write("job.yaml", pipeline);
    return here.weirline({"retry", "job.yaml"});
}

}  // namespace

TEST_CASE("containers are opened at any depth, and each part is named by its path") {
    const std::string inner =
        tar({{"d/", ""}, {"d/b.html.zst", zstd("<title>T</title>b")}, {"empty.txt", ""}});
    const Finished run =
        decode(Workspace(), "a.zip",
               zip({{"é.txt", "a"}, {"__MACOSX/._a.txt", tiny_gif()}, {"in.tgz", gzip(inner)}}));
    CHECK(run.exit_code == 0);
    CHECK(column(run.out, "text") == Strings{"a", "b", ""});
    CHECK(field(run.out.substr(0, run.out.find('\n')), "doc.part") == "é.txt");
    CHECK(field(lines_of(run.out).at(1), "doc") ==
          R"({"type":"text/html","title":"T","part":"in.tgz/d/b.html.zst"})");
}

TEST_CASE("a container without a name is known by its content") {
    const std::string bytes = GENERATE(zip({{"a.txt", "a"}}), gzip(tar({{"a.txt", "a"}})),
                                       zstd(warc_record("resource", "u:a", "text/plain", "a")),
                                       std::string("From x Mon Jan  1 09:30:00 2024\nSubject: s\n\na"));
    CHECK(field(decode(Workspace(), "file", bytes).out, "text") == "a");
}

TEST_CASE("a compressed file of several members gives all of them") {
    CHECK(field(decode(Workspace(), "a.txt.gz", gzip("one ") + gzip("two")).out, "text") == "one two");
    CHECK(field(decode(Workspace(), "a.txt.zst", zstd("one ") + zstd("two")).out, "text") == "one two");
}

TEST_CASE("a container that is cut or damaged fails, after the parts that were whole") {
    const Files files{{"a.txt", "a"}, {"b.txt", random_letters(300'000)}};
    std::string wrong_checksum = gzip(tar(files));
    wrong_checksum[wrong_checksum.size() - 6] ^= 1;
    const std::string records = warc_record("resource", "u:a", "text/plain", "a") +
                                warc_record("resource", "u:b", "text/plain", "bbbbbbbb");
    const auto [name, bytes, cause, whole] =
        GENERATE_COPY(table<std::string, std::string, std::string, std::size_t>({
            {"a.txt.gz", without_last(gzip("some text"), 4), "cut short", 0},
            {"a.txt.zst", without_last(zstd("some text"), 4), "cut short", 0},
            {"a.zip", without_last(zip(files), 30), "cut short", 0},
            {"a.tar", without_last(tar(files), 5000), "cut short", 1},
            {"between.tar", tar(files).substr(0, 1024), "cut short", 1},
            {"a.tar.gz", without_last(gzip(tar(files)), 5000), "cut short", 1},
            {"sum.tar.gz", wrong_checksum, "incorrect data check", 1},
            {"a.warc", without_last(records, 8), "cut short", 1},
            {"header.warc", without_last(records, 30), "cut short", 1},
            {"a.mbox", "no mail", "not an mbox", 0},
            {"a.xml", "<urlset><url><loc>a</loc></url><url><loc>b", "cut short", 1},
        }));
    CAPTURE(name);
    const Workspace here;
    const Finished run = decode(here, name, bytes);
    CHECK(run.exit_code != 0);
    CHECK(lines_of(run.out).size() >= whole);
    REQUIRE(lines_of(here.failures()).size() == 1);
    CHECK_THAT(field(here.failures(), "error.message"), Contains(cause));
    CHECK(number(here.failures(), "emitted") == lines_of(run.out).size());
}

TEST_CASE("a bad part fails alone, with its own bytes") {
    std::string bytes = zip({{"a.txt", "a"}, {"p.gif", tiny_gif()}, {"sum.txt", "checked"}, {"z.txt", "z"}},
                            "compression=store");
    bytes.replace(bytes.find("checked"), 1, "x");
    const Workspace here;
    const Finished run = decode(here, "a.zip", bytes);
    CHECK(run.exit_code == 2);
    CHECK(column(run.out, "text") == Strings{"a", "z"});
    CHECK(column(here.failures(), "record.doc.part") == Strings{"p.gif", "sum.txt"});
    CHECK(column(here.failures(), "error.kind") == Strings{"unsupported", "corrupt"});
    CHECK(here.read(column(here.failures(), "body").at(0)) == tiny_gif());
    CHECK_THAT(decode(here, "a.zip", bytes, "unsupported: skip").err, Contains("1 documents skipped"));
}

TEST_CASE("a small archive that unpacks to 10 GB is refused") {
    const std::string block(std::size_t{1} << 20U, 'a');
    const auto [name, bytes] = GENERATE_COPY(table<std::string, std::string>({
        {"one.txt.gz", repeated(gzip(block), 10'000)},
        {"many.tar.zst", repeated(zstd(without_last(tar({{"a.txt", block}}), 1024)), 10'000)},
        {"lines.jsonl.zst", repeated(zstd(block), 10'000)},
        {"nested.zip", zip(Files(100, {"b.zip", zip(Files(100, {"a.txt.zst", zstd(block)}))}))},
    }));
    CAPTURE(name);
    const Workspace here;
    CHECK(lines_of(decode(here, name, bytes, "max_size: 2MiB").out).size() < 20);
    CHECK(field(here.failures(), "error.kind") == "too_large");
    CHECK_THAT(field(here.failures(), "error.message"), Contains("max_size"));
}

TEST_CASE("nesting stops at max_depth") {
    const Workspace here;
    const std::string bytes = zip({{"a.txt", "a"}, {"in.zip", zip({{"b.txt", "b"}})}});
    CHECK(column(decode(here, "a.zip", bytes, "max_depth: 2").out, "text") == Strings{"a", "b"});
    CHECK(column(decode(here, "a.zip", bytes, "max_depth: 1").out, "text") == Strings{"a"});
    CHECK(field(here.failures(), "error.kind") == "too_deep");
    const Workspace other;
    decode(other, "a.gz", gzip(gzip(gzip("a"))), "max_depth: 2");
    CHECK(field(other.failures(), "error.kind") == "too_deep");
}

TEST_CASE("a part named ../x is not written outside the output folder") {
    const Workspace here;
    here.write("a.tar", tar({{"../x.txt", "a"}, {"ok.txt", "b"}}));
    const std::string name = GENERATE("{{doc.part}}", "{{doc.part|raw}}");
    here.run("stages:\n- read: {path: a.tar}\n- decode\n- write: {format: files, path: 'out/" + name +
             "'}\n");
    CHECK(here.read("out/ok.txt") == "b");
    CHECK_FALSE(here.has("x.txt"));
}

TEST_CASE("retry gives the parts that failed, and no other again") {
    // The third part is too large to be kept, and the last takes the archive past what `read` loads.
    const std::size_t blank_lines = GENERATE(take(usual_or_sanitized(2, 1), values({1, 5000})));
    const std::string state = GENERATE("", "state: state\n");
    const Workspace here;
    here.write("a.tar", tar({{"a.txt", "a"},
                             {"in.zip", zip({{"b.txt", "b"}})},
                             {"c.txt", random_letters(400'000)},
                             {"d.jsonl", "1\n" + repeated(repeated(" ", 999) + "\n", blank_lines)}}));
    CHECK(here.run(to_file("a.tar", "max_depth: 1, max_size: 100KiB", state)).exit_code == 2);
    CHECK(column(here.failures(), "record.doc.part") == Strings{"in.zip", "c.txt"});
    CHECK(retry(here, to_file("a.tar", "max_depth: 1, max_size: 100KiB", state)).exit_code == 2);
    CHECK(sorted(column(here.failures(), "record.doc.part")) == Strings{"c.txt", "in.zip"});
    CHECK(retry(here, to_file("a.tar", "", state)).exit_code == 0);
    CHECK(sorted(column(here.read("out.jsonl"), "doc.part")) ==
          Strings{"a.txt", "c.txt", "d.jsonl/1", "in.zip/b.txt"});
}

TEST_CASE("retry does not repeat what an inner container gave before it broke off") {
    const Workspace here;
    here.write("a.zip", zip({{"in.tar", tar({{"a.txt", "a"}, {"b.txt", "b"}}).substr(0, 1024)}}));
    CHECK(here.run(to_file("a.zip", "")).exit_code == 2);
    here.write(field(here.failures(), "body"), tar({{"a.txt", "a"}, {"b.txt", "b"}}));
    CHECK(retry(here, to_file("a.zip", "")).exit_code == 0);
    CHECK(column(here.read("out.jsonl"), "doc.part") == Strings{"in.tar/a.txt", "in.tar/b.txt"});
}

TEST_CASE("a file larger than the budget is streamed, and a failure refers to it") {
    const std::string state = GENERATE("", "state: state\n");
    const std::string bytes =
        repeated(warc_record("resource", "u:a", "text/plain", random_letters(20'000)), 1000);
    const Workspace here;
    here.write("a.warc", without_last(bytes, 100));
    const std::string pipeline = to_file("a.warc", "max_size: 1MiB", state + "memory: 8MiB\n");
    CHECK(here.run(pipeline).exit_code == 2);
    CHECK(number(here.report(), "memory.peak") < bytes.size() / 2);
    CHECK(field(here.failures(), "body_name") == "a.warc");
    CHECK_FALSE(here.has("job.failed.jsonl.bodies"));
    here.write("a.warc", bytes);
    CHECK(retry(here, pipeline).exit_code == 0);
    const Strings parts = column(here.read("out.jsonl"), "doc.part");
    CHECK(parts.size() == 1000);
    CHECK(parts.back() == "1000");
}

TEST_CASE("a large file is decoded or copied like a small one") {
    const std::string text = random_letters(5'000'000);
    const Workspace here;
    CHECK((field(decode(here, "a.txt", text).out, "text") == text));
    CHECK((field(decode(here, "a.zip", zip({{"a.txt", text}}, "compression=store")).out, "text") == text));
    CHECK(here.run("stages:\n- read: {format: files, path: a.txt}\n- write: {format: files, path: "
                   "'out/{{path}}'}\n")
              .exit_code == 0);
    CHECK((here.read("out/a.txt") == text));
}

TEST_CASE("many containers share a budget that is smaller than one of them needs") {
    const Workspace here;
    const std::string bytes =
        gzip(tar({{"a.txt", random_letters(300'000)}, {"b.html", random_letters(200'000)}}));
    for (int number = 0; number < 20; ++number) here.write(std::to_string(number) + ".tgz", bytes);
    CHECK(here.run(to_file("'*.tgz'", "", "memory: 256KiB\n")).exit_code == 0);
    CHECK(lines_of(here.read("out.jsonl")).size() == 40);
}

TEST_CASE("a bad row fails alone, and is retried below its header") {
    const Workspace here;
    here.write("a.csv.gz", gzip("Title\n\nid;name\n007;a\n2;caf\xE9\n3;c;d\n4;e\n"));
    CHECK(here.run(to_file("a.csv.gz", "")).exit_code == 2);
    CHECK(column(here.failures(), "record.doc.part") == Strings{"5", "6"});
    CHECK(retry(here, to_file("a.csv.gz", "charset: windows-1252")).exit_code == 2);
    CHECK(column(here.read("out.jsonl"), "data") ==
          Strings{R"({"id":"007","name":"a"})", R"({"id":"4","name":"e"})", R"({"id":"2","name":"café"})"});
    CHECK(column(here.read("out.jsonl"), "doc.part") == Strings{"4", "7", "5"});
    CHECK(field(here.failures(), "record.doc.part") == "6");
}
