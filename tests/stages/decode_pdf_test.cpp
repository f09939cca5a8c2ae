#include "stages/decode_files.hpp"

#include <catch2/catch.hpp>

using namespace weirline::testing;
using Catch::Contains;

namespace {

std::string stream_object(int number, const std::string& content) {
    return std::to_string(number) + " 0 obj\n<</Length " + std::to_string(content.size()) + ">>\nstream\n" +
           content + "\nendstream\nendobj\n";
}

// One page. The font F is Helvetica, in which the codes 1 to 4 are two ligatures and two Hebrew letters.
// J is Japanese, in the predefined `cmap`. Poppler rebuilds the table of offsets that this leaves out.
std::string page_with(const std::string& operators, const std::string& cmap = "90ms-RKSJ-H") {
    return "%PDF-1.4\n1 0 obj\n<</Type/Catalog/Pages 2 0 R>>\nendobj\n"
           "2 0 obj\n<</Type/Pages/Kids[3 0 R]/Count 1>>\nendobj\n"
           "3 0 obj\n<</Type/Page/Parent 2 0 R/MediaBox[0 0 600 600]/Contents 4 0 R/Resources<</Font<<"
           "/F<</Type/Font/Subtype/Type1/BaseFont/Helvetica/ToUnicode 5 0 "
           "R/Encoding<</Differences[1/a/b/c/d]>>>>"
           "/J<</Type/Font/Subtype/Type0/BaseFont/M/Encoding/" +
           cmap +
           "/DescendantFonts[<</Type/Font/Subtype/CIDFontType0/BaseFont/M"
           "/CIDSystemInfo<</Registry(Adobe)/Ordering(Japan1)/Supplement 2>>>>]>>>>>>>>\nendobj\n" +
           stream_object(4, "BT /F 12 Tf 200 300 Td " + operators + " ET") +
           stream_object(
               5,
               "begincmap 4 beginbfchar <01> <FB01> <02> <FB04> <03> <05D0> <04> <05D1> endbfchar endcmap") +
           "trailer\n<</Root 1 0 R/Size 9>>\n%%EOF\n";
}

std::string text_of(const std::string& operators) {
    return field(decode(Workspace(), "a.pdf", page_with(operators)).out, "text");
}

std::string small(const std::string& text, int rise) {
    return " /F 8 Tf " + std::to_string(rise) + " Ts (" + text + ") Tj 0 Ts /F 12 Tf ";
}

}  // namespace

TEST_CASE("a PDF's ligatures become their letters") {
    CHECK(text_of("(The \\001nal wa\\002e) Tj") == "The final waffle");
}

TEST_CASE("raised and lowered text in a PDF keeps its meaning") {
    CHECK(text_of("(about 10) Tj" + small("6", 4) + "( cells) Tj") == "about 10^6 cells");
    CHECK(text_of("(2) Tj" + small("1000", 4)) == "2^1000");
    CHECK(text_of("(10) Tj" + small("-6", 4) + "(.) Tj") == "10^-6.");
    CHECK(text_of("(far above 10) Tj" + small("6", 7) + "( cells) Tj") == "far above 10^6 cells");
    CHECK(text_of(small("4", 4) + "(1999 was dry) Tj") == "^4 1999 was dry");
    CHECK(text_of("(101) Tj" + small("2", -2) + "( of H) Tj" + small("2", -2) + "(O) Tj") == "101_2 of H2O");
    CHECK(text_of("0 1 -1 0 300 100 Tm (up to 10) Tj" + small("6", 4) + "( cells) Tj") == "up to 10^6 cells");
}

TEST_CASE("small letters on a PDF's baseline are not raised") {
    CHECK(text_of("(S) Tj" + small("MALL", 0) + "( C) Tj" + small("APS", 0)) == "SMALL CAPS");
}

TEST_CASE("a hyphen at a line's end in a PDF joins words, but not numbers") {
    CHECK(text_of("(a long hy-) Tj 0 -14 Td (phen in 1999-) Tj 0 -14 Td (2000 and so) Tj") ==
          "a long hyphen in 1999-2000 and so");
}

TEST_CASE("Hebrew in a PDF comes in the order of reading") {
    CHECK(text_of("(\\004\\004\\003 10) Tj" + small("6", 4) + "( \\004\\003) Tj") == "אב 10^6 אבב");
}

TEST_CASE("a PDF with a predefined CMap gives its text") {
    CHECK(text_of("/J 12 Tf <93FA967B> Tj") == "日本");
}

TEST_CASE("a PDF whose CMap is not installed fails, however many warnings follow") {
    const Finished run = decode(Workspace(), "a.pdf",
                                page_with("(Page 1) Tj /J 12 Tf" + repeated(" <93FA> Tj", 5000), "Absent-H"));
    CHECK(run.exit_code == 1);
    CHECK_THAT(run.err, Contains("poppler-data"));
}

TEST_CASE("a PDF that is served as a page gives its text") {
    const std::string warc = warc_response("http://a/", "Content-Type: text/html", page_with("(words) Tj"));
    const Finished run = decode(Workspace(), "a.warc", warc);
    CHECK(field(run.out, "text") == "words");
    CHECK(field(run.out, "doc.type") == "application/pdf");
}

TEST_CASE("a line of a PDF that starts with a hash is no heading") {
    const Workspace here;
    here.write("a.pdf", page_with("(# of cells) Tj"));
    CHECK(field(here.run_stages({"read: {path: a.pdf}", "decode", "chunk"}).out, "chunk.headings") == "[]");
}
