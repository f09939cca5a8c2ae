#include "stages/docx_files.hpp"

#include <catch2/catch.hpp>

namespace weirline::testing::docx {
namespace {

using Catch::Contains;

std::string raised(const std::string& text) { return run(text, set("vertAlign", "superscript")); }
std::string in_font(const std::string& font) { return "<rFonts ascii='" + font + "'/>"; }
std::string note_mark(const std::string& kind, const std::string& id) {
    return "<r><" + kind + "Reference id='" + id + "'/></r>";
}
std::string note(const std::string& kind, const std::string& id, const std::string& text) {
    return "<" + kind + " id='" + id + "'>" + paragraph(run(" " + text)) + "</" + kind + ">";
}
std::string complex_field(const std::string& instruction, const std::string& form = "") {
    return "<r><fldChar fldCharType='begin'><ffData>" + form + "</ffData></fldChar></r><r><instrText>" +
           instruction + "</instrText></r><r><fldChar fldCharType='end'/></r>";
}
std::string math(const std::string& name, const std::string& content) {
    return "<m:" + name + ">" + content + "</m:" + name + ">";
}
std::string typed(const std::string& text) { return math("r", math("t", text)); }
std::string typed(const std::string& argument, const std::string& text) {
    return math(argument, typed(text));
}
std::string fraction(const std::string& above, const std::string& below) {
    return math("f", math("num", above) + math("den", below));
}
std::string power(const std::string& base, const std::string& exponent) {
    return math("sSup", math("e", base) + math("sup", exponent));
}

}  // namespace

TEST_CASE("raised and lowered text in DOCX is marked, however it was set") {
    const Files styles{part("styles", style("Up", "<rPr>" + set("vertAlign", "superscript") + "</rPr>") +
                                          style("Power", set("basedOn", "Up")))};
    const auto [runs, text] = GENERATE(table<std::string, std::string>({
        {run("10") + raised("1") + raised("2") + run(" m"), "10^12 m"},
        {run("10") + run("6", set("rStyle", "Power")), "10^6"},
        {run("10") + run("6", set("rStyle", "Power") + set("vertAlign", "baseline")), "106"},
        {run("10") + run("6", set("position", "6")) + run(" 101") + run("2", set("position", "-3pt")),
         "10^6 101_2"},
        {run("10", set("sz", "24")) + run("6", set("sz", "16") + set("position", "2")), "10^6"},
        {run("10") + run("6", set("position", "1")), "106"},
        {run("all of it", set("position", "8")), "all of it"},
    }));
    CHECK(text_of(paragraph(runs), styles) == text);
}

TEST_CASE("notes in DOCX have the marks that Word gives them") {
    const Files notes{part("footnotes", note("footnote", "7", "Seven") + note("footnote", "3", "Three") +
                                            note("footnote", "4", "Gone")),
                      part("endnotes", note("endnote", "2", "End"))};
    const std::string body = paragraph(run("In 1999") + note_mark("footnote", "7") + "<del>" +
                                       note_mark("footnote", "4") + "</del>" + run(" 10") + raised("6") +
                                       note_mark("footnote", "3") + run(" so") + note_mark("endnote", "2"));
    CHECK(text_of(body, notes) == "In 1999^1 10^6 ^2 so^i\n\n^1 Seven\n\n^2 Three\n\n^i End");
    CHECK_THAT(
        text_of(body + "<sectPr><footnotePr>" + set("numStart", "4") + "</footnotePr></sectPr>", notes),
        Contains("1999^4 ") && Contains("^5 Three"));
}

TEST_CASE("a formula in DOCX keeps its value") {
    const std::string half = fraction(typed("1"), typed("2"));
    const std::string row = math("mr", typed("e", "1") + typed("e", "2"));
    const auto [formula, text] = GENERATE_COPY(table<std::string, std::string>({
        {half + typed("+") + power(typed("10"), typed("3")), "1/2+10^3"},
        {typed("2") + half, "2 1/2"},
        {half + typed("x"), "(1/2)x"},
        {fraction(typed("a+b"), typed("cd")), "(a+b)/(cd)"},
        {fraction(half, half), "(1/2)/(1/2)"},
        {power(half, typed("n+1")), "(1/2)^(n+1)"},
        {power(typed("2"), typed("3")) + typed("4"), "2^3 4"},
        {power(typed("e"), power(typed("x"), typed("2"))), "e^(x^2)"},
        {math("rad", typed("e", "2")) + typed("3"), "√(2)3"},
        {math("rad", typed("deg", "3") + typed("e", "8")), "root(3, 8)"},
        {math("nary",
              math("naryPr", set("m:chr", "∑")) + typed("sub", "i=1") + typed("sup", "9") + typed("e", "2i")),
         "∑_(i=1)^9 2i"},
        {math("func", math("fName", math("sSub", typed("e", "log") + typed("sub", "2"))) + typed("e", "8")),
         "log_2(8)"},
        {math("d", math("dPr", set("m:begChr", "|") + set("m:endChr", "|")) + typed("e", "-1")), "|-1|"},
        {math("d", math("e", math("m", row + row))), "(1, 2; 1, 2)"},
        {math("nary", math("e", half)) + typed("x"), "∫ (1/2)x"},
        {math("eqArr", typed("e", "x=1") + typed("e", "2y=3")), "x=1; 2y=3"},
        {math("sPre", typed("sub", "6") + typed("sup", "14") + typed("e", "C")), "(_6^14)C"},
        {math("acc", typed("e", "x")), "x\u0302"},
        {typed("1") + math("phant", math("phantPr", set("m:show", "0")) + typed("e", "0")), "1"},
        {typed("1") + "<del>" + typed("0") + "</del>", "1"},
    }));
    CHECK(text_of(paragraph(math("oMath", formula))) == text);
}

TEST_CASE("a formula in DOCX stays apart from the numbers beside it") {
    const std::string half = math("oMath", fraction(typed("1"), typed("2")));
    CHECK(markdown_of(paragraph(run("3") + half + run("4"))) == "3 1/2 4");
    CHECK(text_of(paragraph(half + note_mark("footnote", "1"))) == "1/2 ^1");
    CHECK(text_of(paragraph(math("oMathPara", half + half))) == "1/2\n1/2");
    CHECK(text_of(paragraph(run("3") + complex_field(R"(EQ \f(1,2))") + run("4"))) == "3 1/2 4");
}

TEST_CASE("a formula in an embedded object leaves a sign in DOCX, and is counted") {
    const Finished done =
        decode(Workspace(), "a.docx",
               file(paragraph(run("So ") + "<r><object><OLEObject ProgID='Equation.3'/></object></r>")));
    CHECK(field(done.out, "text") == "So [formula]");
    CHECK_THAT(done.err, Contains("1 formulas in embedded objects"));
}

TEST_CASE("symbol fonts in DOCX give their signs, and an unknown one is counted") {
    const Finished done =
        decode(Workspace(), "a.docx",
               file(paragraph("<r><sym font='Symbol' char='F0B3'/></r>" + run(" 5 ") +
                              run("m", in_font("Symbol")) + run("g ") + run("\uF0FC", in_font("Wingdings")) +
                              "<r><sym font='Wingdings 2' char='0052'/></r>" +
                              complex_field(R"(SYMBOL 177 \f "Symbol" \s 10)") +
                              "<r><sym font='House Signs' char='F041'/></r>")));
    CHECK(field(done.out, "text") == "≥ 5 μg ✓☑±\uFFFD");
    CHECK_THAT(done.err, Contains("1 unknown symbols"));
}

TEST_CASE("struck text in DOCX is marked, and deleted text is left out") {
    CHECK(text_of(paragraph(run("4", "<strike/>") + run("0 ", "<dstrike/>") +
                            run("55", set("strike", "0")))) == "~~40~~ 55");
    CHECK(text_of(paragraph(run("Jo") + "<del><r><delText>x</delText></r></del>", "<rPr><del/></rPr>") +
                  paragraph("<ins>" + run("ined") + "</ins>")) == "Joined");
}

TEST_CASE("hidden text and the prompts of content controls are left out of DOCX") {
    const Files styles{part("styles", style("Secret", "<rPr><vanish/></rPr>"))};
    const auto control = [](const std::string& properties, const std::string& content) {
        return "<sdt><sdtPr>" + properties + "</sdtPr><sdtContent>" + content + "</sdtContent></sdt>";
    };
    CHECK(text_of(paragraph(run("a") + run("1", "<vanish/>") + run("2", set("rStyle", "Secret")) +
                            control("<showingPlcHdr/>", run("3")) + control("", run("b"))) +
                      paragraph(run("4") + run("c", set("vanish", "0")), set("pStyle", "Secret")) +
                      control("<showingPlcHdr/>", paragraph(run("5"))),
                  styles) == "ab\n\nc");
}

TEST_CASE("the fields of a DOCX form show what was chosen") {
    CHECK(text_of(paragraph(
              complex_field("FORMCHECKBOX", "<checkBox>" + set("default", "0") + "<checked/></checkBox>") +
              complex_field("FORMCHECKBOX", "<checkBox/>") +
              complex_field("FORMDROPDOWN", "<ddList>" + set("result", "1") + set("listEntry", "no") +
                                                set("listEntry", "yes") + "</ddList>"))) == "☒☐yes");
}

TEST_CASE("ruby in DOCX follows its base in brackets") {
    CHECK(text_of(paragraph("<r><ruby><rt>" + run("かんじ") + "</rt><rubyBase>" + run("漢字") +
                            "</rubyBase></ruby></r>")) == "漢字(かんじ)");
    CHECK(text_of(paragraph(complex_field(
              R"x(EQ \* jc2 \* "Font:MS Mincho" \* hps10 \o\ad(\s\up 9(かんじ),漢字))x"))) == "漢字(かんじ)");
}

TEST_CASE("a drop cap in DOCX is part of its word") {
    CHECK(text_of(paragraph(run("W", set("position", "-9")), "<framePr dropCap='drop'/>") +
                  paragraph(run("inter"))) == "Winter");
}

}  // namespace weirline::testing::docx
