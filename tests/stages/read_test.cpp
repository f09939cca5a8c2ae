#include "support/workspace.hpp"

#include <catch2/catch.hpp>

using namespace weirline::testing;
using namespace std::string_literals;
using Catch::Contains;

namespace {

Finished read(const Workspace& here, const std::string& name, const std::string& content,
              const std::string& options = "") {
    here.write(name, content);
    return here.run_stages({"read: {path: " + name + options + "}"});
}

}  // namespace

TEST_CASE("a list reads the same however it was saved") {
    const std::string list =
        GENERATE(as<std::string>(), "a\né\n", "\uFEFFa\r\né\r\n", "a\ré", "\n  a \t\n\n \n\u00A0é",
                 "\xFF\xFE"
                 "a\0\r\0\n\0\xE9\0"s);
    const Finished run = read(Workspace(), "list.txt", list, ", field: url");
    CHECK(run.exit_code == 0);
    CHECK(run.out == "{\"url\":\"a\"}\n{\"url\":\"é\"}\n");
}

TEST_CASE("a line in the wrong character set fails alone and names the option") {
    const Workspace here;
    const std::string name = GENERATE("in.txt", "in.csv");
    const Finished run = read(here, name, "line\ncaf\xE9\nlast\n");
    CHECK(run.exit_code == 2);
    CHECK(column(run.out, "line").back() == "last");
    CHECK_THAT(field(here.failures(), "error.message"), Contains(name + ":2") && Contains("\"charset\""));
    CHECK(here.read(field(here.failures(), "body")) == "caf\xE9\n");
    CHECK(column(read(here, name, "line\n\x80 caf\xE9\n", ", charset: latin-1").out, "line").back() ==
          "€ café");
}

TEST_CASE("a line longer than max_size fails alone") {
    const Workspace here;
    const Finished run = read(
        here, "in.txt", "a\n" + repeated("x", 300'000) + "\r\nb\n" + repeated("y", 2000), ", max_size: 1KiB");
    CHECK(column(run.out, "line") == Strings{"a", "b"});
    CHECK(column(here.failures(), "record.line") == Strings{"2", "4"});
}

TEST_CASE("a bad line of JSON Lines fails with its file and number, and the rest is unchanged") {
    const Workspace here;
    const std::string good = R"({"z":9007199254740993,"a":1.10,"list":[]})"
                             "\n";
    const Finished run = read(here, "in.JSONL", good + "\n{\"cut\":\n[1]\n" + good);
    CHECK(run.exit_code == 2);
    CHECK(run.out == good + good);
    CHECK_THAT(column(here.failures(), "error.message").at(0),
               Catch::StartsWith("in.JSONL:3: not valid JSON"));
    CHECK(column(here.failures(), "record.text") == Strings{"{\"cut\":", "[1]"});
    CHECK(field(here.report(), "items") == R"({"read":4,"ok":2,"failed":2,"skipped":0,"pending":0})");
}

TEST_CASE("a CSV file reads the same however it was saved") {
    const std::string csv = GENERATE(
        as<std::string>(), "id,note,n\n00123,\"a, b\nc\",1\n7,x,2\n",
        "\uFEFFid;note;n\r\n00123;\"a, b\nc\";1\r\n7;x;2", "id\tnote\tn\n00123\t\"a, b\nc\"\t1\n7\tx\t2\n",
        "sep=|\nid|note|n\n00123|\"a, b\nc\"|1\n7|x|2\n", "Orders\nid,note,n\n00123,\"a, b\nc\",1\n7,x,2\n",
        "Orders, March\n\nid,note,n\n00123,\"a, b\nc\",1\n7,x,2\n",
        "Orders, March;;\n;;\nid;note;n\n00123;\"a, b\nc\";1\n;;\n7;x;2\n;;\n",
        "\n\n\"id\", \"note\" , n\n\n00123 , \"a, b\nc\", 1\n\n7,x,2\n\n",
        ",id,note,n,,\n,00123,\"a, b\nc\",1,,\n,7,x,2,,\n");
    CAPTURE(csv);
    const Finished run = read(Workspace(), "in.csv", csv);
    CHECK(run.exit_code == 0);
    CHECK(lines_of(run.out) ==
          Strings{R"({"id":"00123","note":"a, b\nc","n":"1"})", R"({"id":"7","note":"x","n":"2"})"});
}

TEST_CASE("a quoted line break is kept as it came") {
    CHECK(field(read(Workspace(), "in.csv", "a,b\r\n\"x\r\ny\",1\r\n").out, "a") == "x\r\ny");
}

TEST_CASE("a header with gaps is questioned, and the option chooses another line") {
    const std::string csv = "Who,,What\nid,name,price\n1,a,2\n";
    CHECK_THAT(read(Workspace(), "in.csv", csv).err, Contains("set \"header\""));
    CHECK(field(read(Workspace(), "in.csv", csv, ", header: 2").out, "name") == "a");
}

TEST_CASE("a column is found in any letter case") {
    const Workspace here;
    here.write("in.csv", "URL,Size\nx,5\n");
    CHECK(here.run_stages({"read: {path: in.csv}", "transform: {where: size == '5', keep: url}"}).out ==
          "{\"url\":\"x\"}\n");
}

TEST_CASE("a CSV file with two equally good delimiters asks which") {
    const Workspace here;
    const Finished run = read(here, "in.csv", "a,b;c\n1,2;3\n");
    CHECK(run.exit_code == 1);
    CHECK_THAT(run.err, Contains("set \"delimiter\""));
    CHECK(read(here, "in.csv", "a,b;c\n1,2;3\n", ", delimiter: ';'").out ==
          "{\"a,b\":\"1,2\",\"c\":\"3\"}\n");
}

TEST_CASE("a bad CSV row fails alone") {
    const Workspace here;
    const Finished run = read(
        here, "in.csv", "a,b\n1,2,3\n4\n5,\"open\n6,ok\n7,\"q\"\n8,5\" disk\n9,\"never closed\n10,end\n");
    CHECK(column(run.out, "b") == Strings{"ok", "q", "5\" disk", "end"});
    CHECK(column(here.failures(), "record.line") == Strings{"2", "3", "4", "8"});
}

TEST_CASE("a repeated column name loses no cell") {
    const Finished run = read(Workspace(), "in.csv", "a,a,\n1,2,3\n");
    CHECK(run.out == "{\"a\":\"1\",\"a_2\":\"2\",\"column_3\":\"3\"}\n");
    CHECK_THAT(run.err, Contains("a second column \"a\""));
}

TEST_CASE("the csv-spectrum samples are read as published") {
    const std::filesystem::path samples = WEIRLINE_SOURCE "/../shared/data/csv";
    if (!std::filesystem::exists(samples)) {
        WARN("skipped: the samples are not there");
        return;
    }
    for (const auto& entry : std::filesystem::directory_iterator(samples)) {
        if (entry.path().extension() != ".csv") continue;
        // A checkout may have turned these samples' CRLF into LF, and then their answers no longer hold.
        if (entry.path().stem().string().ends_with("_crlf") &&
            read_file(entry).find('\r') == std::string::npos)
            continue;
        const weirline::Json rows =
            weirline::JsonParser().parse(read_file(std::filesystem::path(entry).replace_extension("json")));
        Strings expected;
        for (const weirline::Json& row : rows.array()) expected.push_back(to_json(row));
        CHECK(lines_of(read(Workspace(), "in.csv", read_file(entry)).out) == expected);
    }
}

TEST_CASE("folders and globs are read in order of name") {
    const Workspace here;
    for (const char* name : {"d/b.txt", "d/a.txt", "d/.hidden", "d/sub/c.txt", "d/sub/e.md"})
        here.write(name, name);
    CHECK(column(here.run_stages({"read: {path: d}"}).out, "path") ==
          Strings{"d/a.txt", "d/b.txt", "d/sub/c.txt", "d/sub/e.md"});
    CHECK(column(here.run_stages({"read: {path: 'd/*.txt'}"}).out, "line") == Strings{"d/a.txt", "d/b.txt"});
    CHECK(column(here.run_stages({"read: {path: '**/c.*'}"}).out, "line") == Strings{"d/sub/c.txt"});
    CHECK_THAT(here.run_stages({"read: {path: 'd/*.csv'}"}).err, Contains("no file matches"));
}

TEST_CASE("an output in the folder being read is not read") {
    const Workspace here;
    here.write("d/a.txt", "a");
    for (int round = 0; round < 2; ++round) {
        CHECK(here.run("stages: [read: {path: d}, decode, write: {path: d/out.jsonl}]").exit_code == 0);
        CHECK(column(here.read("d/out.jsonl"), "path") == Strings{"d/a.txt"});
    }
}

TEST_CASE("a gzip file is read through all its members, and a cut one fails") {
    const Workspace here;
    here.shell(
        "(echo a | gzip; echo b | gzip) > two.txt.gz; seq 100000 | gzip | head -c 9000 > cut.txt.gz; echo c "
        "| zstd > one.txt.zst");
    CHECK(column(here.run_stages({"read: {path: two.txt.gz}"}).out, "line") == Strings{"a", "b"});
    CHECK(column(here.run_stages({"read: {path: one.txt.zst}"}).out, "line") == Strings{"c"});
    CHECK(here.run_stages({"read: {path: cut.txt.gz}"}).exit_code == 2);
    CHECK_THAT(here.failures(), Contains("cut short"));
}

TEST_CASE("a workbook or a URL as the path is explained") {
    const Workspace here;
    CHECK_THAT(read(here, "in.XLS", "\xD0\xCF\x11\xE0").err, Contains("save the sheet as CSV"));
    CHECK_THAT(here.run_stages({"read: {path: 'http://127.0.0.1/a.csv'}"}).err, Contains(R"(add a "fetch")"));
}

TEST_CASE("a bare list that was saved as CSV does not lose its first entry in silence") {
    const Workspace here;
    const Finished named = read(here, "ids.csv", "ann\nbob\n", ", field: id");
    CHECK(named.exit_code == 1);
    CHECK_THAT(named.err, Contains("no column \"id\"") && Contains("header: none"));
    CHECK(read(here, "ids.csv", "ID\na17\n", ", field: id").out == "{\"ID\":\"a17\"}\n");
    CHECK_THAT(read(here, "ids.csv", "id\n17\n").err, !Contains("warning"));
}

TEST_CASE("a file that is not what its name says, or is empty, is explained") {
    const Workspace here;
    const Finished pretty = read(here, "in.jsonl", "{\n  \"a\": 1\n}\n{}\n");
    CHECK_THAT(pretty.err, Contains("several lines") && Contains("Next: weirline run"));
    CHECK_THAT(read(here, "in.txt", "a\0\n\0"s).err, Contains("UTF-16LE"));
    CHECK_THAT(read(here, "in.txt", "\n").err, Contains("in.txt gave no records"));
}

TEST_CASE("the lock file of an open document is passed over") {
    const Workspace here;
    here.write("in/~$Report.docx", "x");
    here.write("in/Report.txt", "x");
    CHECK(column(here.run_stages({"read: {path: in}"}).out, "path") == Strings{"in/Report.txt"});
}
