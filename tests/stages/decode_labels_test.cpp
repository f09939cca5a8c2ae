#include "stages/decode_files.hpp"

#include <catch2/catch.hpp>

using namespace weirline::testing;
using Catch::Contains;

namespace {

std::string served_as(const std::string& type, const std::string& body, const std::string& path = "") {
    return decode(Workspace(), "a.warc", warc_response("http://a/" + path, "Content-Type: " + type, body))
        .out;
}

std::string sitemap_with(const std::string& loc) {
    return "<urlset><url><loc>" + loc + "</loc></url></urlset>";
}

std::string declaration(const std::string& label) {
    return "<?xml version='1.0' encoding = \"" + label + "\"?>";
}

// The writer flags every name as UTF-8 or none, so the bytes of a name are put in afterwards.
std::string zip_with_name(const std::string& name) {
    const std::string stand_in(name.size(), 'Q');
    std::string bytes = zip({{stand_in, "text"}});
    for (std::size_t at = bytes.find(stand_in); at != std::string::npos; at = bytes.find(stand_in))
        bytes.replace(at, name.size(), name);
    return bytes;
}

}  // namespace

TEST_CASE("a label that names no character set counts as no label") {
    const std::string label = GENERATE("utf8mb4", "none");
    CHECK(field(served_as("text/plain; charset=" + label, "é"), "text") == "é");
    CHECK(field(served_as("text/html; charset=" + label, "<meta charset=latin1>\xE9"), "text") == "é");
    CHECK(field(served_as("text/html", "<meta charset=" + label + ">é"), "text") == "é");
    CHECK(field(served_as("text/html", "<meta charset=" + label + "><meta charset=latin1>\xE9"), "text") ==
          "é");
    CHECK(field(served_as("text/xml", declaration(label) + sitemap_with("é")), "sitemap.loc") == "é");
    CHECK(field(served_as("message/rfc822", "Content-Type: text/plain; charset=" + label + "\n\né"),
                "text") == "é");
}

TEST_CASE("a misspelt character set in the pipeline file is an error") {
    CHECK_THAT(decode(Workspace(), "a.txt", "a", "charset: utf8mb4").err, Contains("character set"));
    CHECK_THAT(decode(Workspace(), "a.txt", "a", "type: 'text/plain; charset=utf9'").err, Contains("utf9"));
}

TEST_CASE("the web's labels are known") {
    const auto [label, bytes, text] = GENERATE(table<std::string, std::string, std::string>({
        {"x-gbk", "\xBF\xE2", "库"},
        {"GB_2312-80", "a\xBF\xE2", "a库"},
        {"x-cp1251", "\xE4", "д"},
        {"cn-big5", "\xA4\xA4", "中"},
        {"cp949", "\x8C\x63", "똠"},
        {"iso-8859-11", "\x80\xA1", "€ก"},
    }));
    CHECK(field(served_as("text/plain; charset=" + label, bytes), "text") == text);
}

TEST_CASE("an XML declaration gives the character set") {
    const std::string latin = declaration("ISO-8859-1");
    CHECK(field(served_as("application/xml", latin + "<a>\xE9</a>"), "text") == latin + "<a>é</a>");
    CHECK(field(served_as("application/xhtml+xml", latin + "<p>\xE9</p>"), "text") == "é");
    CHECK(field(served_as("text/html", latin + "<p>\xE9</p>"), "text") == "é");
    CHECK(field(served_as("text/html", latin + "<meta charset=utf-8>é"), "text") == "é");
    CHECK(field(served_as("text/xml", declaration("gbk") + sitemap_with("\xBF\xE2")), "sitemap.loc") == "库");
    CHECK(field(served_as("text/xml", declaration("utf-16") + sitemap_with("é")), "sitemap.loc") == "é");
}

TEST_CASE("names in a zip file are in the option's character set, or else in code page 437") {
    const auto [name, options, part] = GENERATE(table<std::string, std::string, std::string>({
        {"\xBF\xE2\xB4\xE6.txt", "charset: gbk", "库存.txt"},
        {"\xC4\xBF\xC2\xBC.txt", "charset: gbk", "目录.txt"},
        {"Gr\x81\xE1"
         "e.txt",
         "", "Grüße.txt"},
        {"é.txt", "", "é.txt"},
        {"é.txt", "charset: windows-1252", "é.txt"},
    }));
    CHECK(field(decode(Workspace(), "a.zip", zip_with_name(name), options).out, "doc.part") == part);
}

TEST_CASE("a name that a zip file flags as UTF-8 stays so under any option") {
    std::string bytes = zip_with_name("é.txt");
    bytes[7] |= 8;
    bytes[bytes.find("PK\1\2") + 9] |= 8;
    CHECK(field(decode(Workspace(), "a.zip", bytes, "charset: gbk").out, "doc.part") == "é.txt");
}

TEST_CASE("names in a tar file are in the option's character set, and stay apart without one") {
    const std::string bytes = tar({{"\xBF\xE2.txt", "a"}, {"\xB4\xE6.txt", "b"}});
    CHECK(column(decode(Workspace(), "a.tar", bytes, "charset: gbk").out, "doc.part") ==
          Strings{"库.txt", "存.txt"});
    CHECK(column(decode(Workspace(), "a.tar", bytes).out, "doc.part") == Strings{"%BF%E2.txt", "%B4%E6.txt"});
}

TEST_CASE("a binary format is known under a wrong type of text") {
    const std::string type = GENERATE("text/html", "text/plain", "text/csv", "application/json");
    CHECK(field(served_as(type, zip({{"a.txt", "inside"}})), "text") == "inside");
    CHECK(served_as(type, tiny_gif()).empty());
}

TEST_CASE("text with control characters stays text") {
    CHECK(field(served_as("text/plain", "a \1 b"), "text") == "a \1 b");
    CHECK(field(served_as("text/plain; charset=utf-16", std::string("a\0b\0", 4)), "text") == "ab");
    CHECK(field(served_as("text/plain", "%PDF-1.4 starts each one"), "text") == "%PDF-1.4 starts each one");
}

TEST_CASE("Markdown and sitemaps are known under a general type") {
    CHECK(field(served_as("text/plain", "# Title", "README.md"), "doc.title") == "Title");
    const std::string sitemap =
        "<urlset xmlns='http://www.sitemaps.org/schemas/sitemap/0.9'><url><loc>a</loc></url></urlset>";
    CHECK(field(served_as("text/html", sitemap), "sitemap.loc") == "a");
}

TEST_CASE("a sitemap's entries are found at any depth") {
    const std::string xml = GENERATE(
        as<std::string>(), "<urlset>" + sitemap_with("a") + sitemap_with("b") + "</urlset>",
        "<urlset xmlns='urn:s'><group><url><loc>a</loc></url></group><url><loc>b</loc></url></urlset>",
        "<urlset><loc>a</loc><urlset xmlns='urn:s'><url><loc>b</loc></url></urlset></urlset>");
    CHECK(column(decode(Workspace(), "s.xml", xml).out, "sitemap.loc") == Strings{"a", "b"});
}
