#include "stages/office_files.hpp"
#include "state/outcomes.hpp"

namespace weirline::testing::office::workbooks {
namespace {

using Catch::Contains;
using runs::Exits;

std::string row(const Strings& cells, const std::string& attributes = "") {
    std::string xml = "<row " + attributes + ">";
    for (const std::string& cell : cells)
        xml += cell.starts_with('<') ? cell : "<c t='inlineStr'><is><t>" + cell + "</t></is></c>";
    return xml + "</row>";
}

const Files shop{{"name='Old' state='hidden'", row({"secret"}) + row({"1"})},
                 {"name='Orders'", row({"Orders of March"}) + row({"id", "note", "total"}, "r='3'") +
                                       row({"a", "one, \"two\"\nthree", "5"}) +
                                       row({"b", "<c r='C9'><f>1+6</f><v>7</v></c>"}, "r='9'")},
                 {"name='Empty'", ""},
                 {"name='Staff'", row({"name", "age"}) + row({"Ann", "30"})}};

}  // namespace

TEST_CASE("a cell gives its stored value, or what the sheet shows of a date, a time or a truth value") {
    const auto [format, stored, shown] = GENERATE(table<std::string, std::string, std::string>({
        {"0.0%", "0.155", "0.155"},
        {"General", "1.1000000000000001", "1.1"},
        {"0.00E+00", "4E-007", "0.0000004"},
        {"#,##0", "12345678901234567890", "12345678901234567890"},
        {"[Red]0 \"days\"", "3", "3"},
        {"00000", "1067", "01067"},
        {"=14", "46096", "2026-03-15"},
        {"=14", "59", "1900-02-28"},
        {"[$-409]dddd, d\\ mmm yy;@", "46096", "Sunday, 15 Mar 26"},
        {"dd/mm/yyyy hh:mm", "46096.999999999", "16/03/2026 00:00"},
        {"=18", "0.5", "12:00 PM"},
        {"[h]:mm:ss", "1.1043402777777778", "26:30:15"},
        {"mm:ss.00", "0.00071469907407", "01:01.75"},
        {"\"TRUE\";\"TRUE\";\"FALSE\"", "0", "FALSE"},
    }));
    const std::string file = xlsx({{"name='s'", row({"<c s='1'><v>" + stored + "</v></c>"})}}, "", {format});
    CHECK(field(decode(Workspace(), "a.xlsx", file, "data: text").out, "text") == shown);
}

TEST_CASE("a workbook's texts, errors and old dates are read") {
    const std::string file = xlsx({{"name='s'", row({"<c t='s'><v>0</v></c>", "<c t='b'><v>1</v></c>",
                                                     "<c t='e'><v>#N/A</v></c>", "<c s='1'><v>0</v></c>"})}},
                                  "<si><r><t>a_x005F_x0041_ 10</t></r><r><rPr><vertAlign "
                                  "val='superscript'/></rPr><t>6</t></r><rPh><t>aside</t></rPh></si>",
                                  {"=14"}, "<workbookPr date1904='1'/>");
    CHECK(field(decode(Workspace(), "a.xlsx", file, "data: text, charset: utf-16le").out, "text") ==
          "a_x0041_ 10^6\tTRUE\t#N/A\t1904-01-01");
}

TEST_CASE("decode gives the rows of each sheet that is shown, or a table for each") {
    const Workspace here;
    const Finished rows = decode(here, "a.xlsx", xlsx(shop));
    CHECK(column(rows.out, "doc.sheet") == Strings{"Orders", "Orders", "Staff"});
    CHECK_THAT(rows.out, Contains(R"({"id":"a","note":"one, \"two\"\nthree","total":"5"})") &&
                             Contains(R"({"id":"b","note":"","total":"7"})") && Contains("spreadsheetml"));
    CHECK_THAT(rows.err, Contains("1 hidden sheets left out"));
    CHECK(column(decode(here, "a.xlsx", xlsx(shop), "data: text, markdown: true").out, "text").at(1) ==
          "| name | age |\n| --- | --- |\n| Ann | 30 |");
}

TEST_CASE("read takes the rows of one sheet, and finds the title above its header") {
    const Workspace here;
    here.write("a.xlsx", xlsx(shop));
    const Finished first = here.run_stages({"read: {path: a.xlsx}"});
    CHECK(column(first.out, "total") == Strings{"5", "7"});
    CHECK_THAT(first.err, Contains(R"(and not "Staff")"));
    CHECK(field(here.run_stages({"read: {path: '*.xlsx', sheet: staff}"}).out, "name") == "Ann");
    CHECK_THAT(here.run_stages({"read: {path: a.xlsx, sheet: Stuff}"}).err,
               Contains(R"(no sheet "Stuff", only "Old", "Orders")"));
    CHECK(field(here.run_stages({"read: {path: 'a.*'}"}).out, "path") == "a.xlsx");
}

TEST_CASE("texts that are too many for memory are found in any order") {
    constexpr std::size_t count = 40'000;
    const auto text = [](std::size_t number) {
        return std::to_string(number) + std::string(150 + number % 100, 'x');
    };
    std::string strings;
    std::string rows = row({"text"});
    Strings expected;
    for (std::size_t number = 0; number < count; ++number) {
        strings += "<si><t>" + text(number) + "</t></si>";
        if (number % 8 != 0 && number + 1 < count) continue;
        rows += row({"<c t='s'><v>" + std::to_string(count - 1 - number) + "</v></c>"});
        expected.push_back(text(count - 1 - number));
    }
    const Workspace here;
    here.write("a.xlsx", xlsx({{"name='s'", rows}}, strings));
    CHECK((column(here.run_stages({"read: {path: a.xlsx, header: 1}"}).out, "text") == expected));
}

TEST_CASE("an ODS file's repeats are written out, but not without end") {
    const auto sheet = [](const std::string& repeats) {
        return odf(
            "<table:table table:name='s'><table:table-row table:number-rows-repeated='" + repeats +
            "'>"
            "<table:table-cell table:number-columns-repeated='2' office:value-type='percentage' "
            "office:value='0.5'><text:p>50%</text:p></table:table-cell>"
            "<table:table-cell/><table:table-cell><office:annotation><text:p>aside</text:p></"
            "office:annotation><text:p>a<text:s/>b</text:p></table:table-cell>"
            "<table:table-cell table:number-columns-repeated='16000'/></table:table-row>"
            "<table:table-row "
            "table:number-rows-repeated='1048000'><table:table-cell/></table:table-row></table:table>");
    };
    CHECK(field(decode(Workspace(), "a.ods", sheet("2"), "data: text").out, "text") ==
          "0.5\t0.5\t\ta b\n0.5\t0.5\t\ta b");
    CHECK_THAT(decode(Workspace(), "a.ods", sheet("9000000"), "header: none, max_size: 4KiB"),
               Exits(1) || Exits(2));
}

TEST_CASE("a damaged sheet fails alone") {
    const Finished run =
        decode(Workspace(), "a.xlsx", xlsx({{"name='Bad'", row({"a"}) + "<row>"}, shop.back()}));
    CHECK_THAT(run, Exits(2));
    CHECK(field(run.out, "data.name") == "Ann");
    CHECK_THAT(run.err, Contains("Bad") && Contains("not valid"));
}

}  // namespace weirline::testing::office::workbooks
