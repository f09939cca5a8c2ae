#include "support/workspace.hpp"

#include <catch2/catch.hpp>

namespace weirline::testing::csv {
namespace {

using Catch::Contains;

// The same file goes through `read` alone, or through `decode`. The rows come as JSON.
struct Table {
    Table(const std::string& content, const std::string& options = "", const std::string& name = "in.csv") {
        here.write(name, content);
        const bool decodes = GENERATE(false, true);
        run =
            decodes
                ? here.run_stages({"read: {format: files, path: " + name + "}", "decode: {" + options + "}"})
                : here.run_stages({"read: {path: " + name + (options.empty() ? "" : ", ") + options + "}"});
        rows = decodes ? column(run.out, "data") : lines_of(run.out);
    }

    Workspace here;
    Finished run;
    Strings rows;
};

const std::string stray_quotes =
    "caption\tid\nplain\t1\n\"Dawn at the weir\t2\nboats\t3\na pipe of 12\"\t4\n";

}  // namespace

TEST_CASE("a CSV file whose first row is data is an error that names both ways on") {
    const std::string content =
        GENERATE(as<std::string>(), "17\n18\n", "17\n", "ann@example.org\nbob@example.org\n",
                 "http://a/\nhttp://b/\n", "+44 20 7946 0958\n+44 20 7946 0959\n", "2024-01-05\n2024-02-06\n",
                 "A17\nA18\n", "example.org\nexample.com\n", "12 Main St, Leeds\n4 Oak Rd, York\n",
                 "1,ann\n2,bob\n", "ann,30\nbob,25\n", "1,2,3\n4,5,6\n");
    CAPTURE(content);
    const Table table(content);
    CHECK(table.run.exit_code == 1);
    CHECK_THAT(table.run.err, Contains("\"header: none\"") && Contains("\"header: 1\""));
}

TEST_CASE("a header with figures in its names is a header") {
    const std::string content =
        GENERATE(as<std::string>(), "country,2019,2020\nUK,1,2\n", "size,10,20\nS,1,2\n", "0,1,2\n5,3,4\n",
                 "md5\nd41d8cd98f00b204e9800998ecf8427e\n", "address1\n12 Main St\n", "2024 sales\n17\n",
                 "place,2020-01-01\nUK,5\n", "q1,q2\na1,b2\n", "id,5\n1,2\n");
    CAPTURE(content);
    const Table table(content);
    CHECK(table.run.exit_code == 0);
    CHECK(table.rows.size() == 1);
}

TEST_CASE("without a header, columns are numbered") {
    CHECK(Table("17;a\n18;b\n", "header: none").rows ==
          Strings{R"({"column_1":"17","column_2":"a"})", R"({"column_1":"18","column_2":"b"})"});
}

TEST_CASE("without a header, a field names the only column") {
    const Workspace here;
    here.write("in.csv", "Smith, John\n\"Doe, Jane\"\n");
    CHECK(column(here.run_stages({"read: {path: in.csv, header: none, field: name}"}).out, "name") ==
          Strings{"Smith, John", "Doe, Jane"});
}

TEST_CASE("a header that looks like data can be confirmed") {
    CHECK(Table("2024\n18\n", "header: 1").rows == Strings{R"({"2024":"18"})"});
}

TEST_CASE("a short row of a decoded file without a header fails again in a retry") {
    const Workspace here;
    here.write("in.csv", "1,a\n2\n3,c\n");
    REQUIRE(here.run("stages: [read: {path: in.csv, format: files}, decode: {header: none}, write: {path: "
                     "o.jsonl}]")
                .exit_code == 2);
    CHECK(here.weirline({"retry", "job.yaml"}).exit_code != 0);
    CHECK(column(here.read("o.jsonl"), "data.column_2") == Strings{"a", "c"});
}

TEST_CASE("the header of one column whose values hold commas is not dropped as a title") {
    const std::string content = GENERATE(as<std::string>(), "Name\nSmith, John\nDoe, Jane\n",
                                         "name\nSmith,John\nDoe,Jane\n", "Price\n1,5\n2,75\n");
    CAPTURE(content);
    const Table table(content);
    CHECK(table.rows.empty());
    CHECK_THAT(table.run.err, Contains("one column whose values hold \",\"") && Contains("\"header: 1\""));
}

TEST_CASE("a title above one column, or a row that groups columns, is not taken for the header") {
    const std::string content =
        GENERATE("Mailing list\nemail\nann@example.org\n", "Who,,What\nid,name,price\n1,a,2\n");
    CHECK_THAT(Table(content).run.err, Contains("the header may be on line 1 or on line 2"));
}

TEST_CASE("a confirmed header of one cell takes each row whole") {
    CHECK(Table("Name\nSmith, John\nCher\n", "header: 1").rows ==
          Strings{R"({"Name":"Smith, John"})", R"({"Name":"Cher"})"});
}

TEST_CASE("two stray quotes do not join rows in silence") {
    const auto [name, content] = GENERATE(table<std::string, std::string>({
        {"in.tsv", stray_quotes},
        {"in.csv", "id,text\n1,ok\n2,\"Dawn\n3,boats\n4,a pipe of 12\"\n"},
        {"in.csv", "id;text;n\r\n1;ok;5\r\n2;\"Dawn;6\r\n3;boats;7\r\n4;12\";8\r\n"},
    }));
    const Table joined(content, "", name);
    CHECK(joined.rows.size() == 1);
    CHECK_THAT(joined.run.err, Contains("a quote joins lines 3 to 5"));
}

TEST_CASE("the option quotes settles what a quote means") {
    const bool quotes = GENERATE(false, true);
    const Table table(stray_quotes, quotes ? "quotes: true" : "quotes: false", "in.tsv");
    CHECK(table.run.exit_code == 0);
    CHECK(table.rows.size() == (quotes ? 2 : 4));
}

TEST_CASE("text of several lines with commas in it is one cell") {
    const std::string content =
        GENERATE(as<std::string>(), "who,where\nann,\"12 Main St\nLeeds, UK\"\n",
                 "id,text\n1,\"it\ncosts1\nabout,so\"\n", "id,text\n1,\"a,b\nc,d\"\n");
    CAPTURE(content);
    CHECK(Table(content).run.exit_code == 0);
}

TEST_CASE("quotes inside a cell of a TSV file are kept") {
    CHECK(Table("a\tb\n\"Dawn\" at\t1\n\"x\" and \"y\"\t2\n", "", "in.tsv").rows ==
          Strings{R"({"a":"\"Dawn\" at","b":"1"})", R"({"a":"\"x\" and \"y\"","b":"2"})"});
}

TEST_CASE("a row of too many cells fails alone, and its failure is short") {
    const Table table("a,b\n1,2\n" + std::string(2'000'000, ',') + "\n3,4\n");
    CHECK(table.rows == Strings{R"({"a":"1","b":"2"})", R"({"a":"3","b":"4"})"});
    CHECK_THAT(table.run.err, Contains(":3: the row has more than 250000 cells"));
    CHECK(table.here.failures().size() < 2000);
}

TEST_CASE("the summary counts the cells that were escaped as formulas") {
    const std::string path = GENERATE("out.csv", "'-', format: csv");
    const Finished run = Workspace().run(
        "stages: [read: {records: [{a: '+44 20 7946 0958', b: '=1', c: '-5'}]}, write: {path: " + path +
        "}]");
    CHECK_THAT(run.err, Contains("write: 2 cells") && Contains("escape_formulas"));
}

TEST_CASE("a byte order mark is written once, however many runs add to the file") {
    const Workspace here;
    for (const std::string records : {"[{'a,b': 1}]", "[{'a,b': 1}, {'a,b': 2}]", "[{'a,b': 2}]"}) {
        REQUIRE(here.run("{state: s, stages: [read: {records: " + records +
                         "}, write: {path: out.csv, bom: true, prune: true}]}")
                    .exit_code == 0);
    }
    CHECK(here.read("out.csv") == "\uFEFF\"a,b\"\n2\n");
}

}  // namespace weirline::testing::csv
