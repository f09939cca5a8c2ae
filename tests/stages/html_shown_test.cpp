// What a browser shows, in every mode.

#include "support/workspace.hpp"

#include <catch2/catch.hpp>

using namespace weirline::testing;

namespace {

using Cases = std::vector<std::pair<std::string, std::string>>;

std::string text_of(const std::string& html, const std::string& options) {
    const Workspace here;
    here.write("page.html", html);
    const Finished run =
        here.run_stages({"read: {format: files, path: page.html}", "decode: {" + options + "}"});
    INFO(run.err);
    REQUIRE(run.exit_code == 0);
    return field(run.out, "text");
}

void check_in_every_mode(const Cases& cases) {
    for (const auto& [html, wanted] : cases) {
        for (const std::string options : {"", "select: html", "html: article", "markdown: true"}) {
            CAPTURE(html, options);
            std::string text = text_of(html, options);
            std::erase(text, '\\');
            CHECK(text == wanted);
        }
    }
}

const std::string square =
    "<math><semantics><msup><mi>x</mi><mn>2</mn></msup>"
    "<annotation encoding=application/x-tex>x^{2}</annotation></semantics></math>";

std::string katex_stack(const std::string& parts) {
    return "<span class=vlist-t><span class=vlist-r><span class=vlist>" + parts + "</span></span></span>";
}

}  // namespace

TEST_CASE("raised and lowered text keeps its value") {
    check_in_every_mode({
        {"<p>About 10<sup>6</sup> cells in 1999<sup>4</sup>.", "About 10^6 cells in 1999^4."},
        {"x<sup>n+1</sup> e<sup>x<sup>2</sup></sup> 10<sup>-</sup><sup>3</sup> 2<sup>2</sup>5",
         "x^(n+1) e^(x^2) 10^-3 2^2 5"},
        {"1<sup>st</sup> Acme<sup>®</sup> 1999<sup>[4]</sup> 3<sup></sup>", "1st Acme® 1999[4] 3"},
        {"H<sub>2</sub>O 101<sub>2</sub> x<sub>i</sub> log<sub>2</sub>8", "H2O 101_2 x_i log_2 8"},
        {"<sup>1</sup>/<sub>2</sub> or 1<sup>1</sup>&frasl;<sub>2</sub>", "1/2 or 1 1/2"},
        {"10<span style='vertical-align: super'>6</span>", "10^6"},
        {"<span>1<span class=sr-only>/</span>2</span>", "1/2"},
    });
}

TEST_CASE("raised links and code stay Markdown") {
    CHECK(text_of("1999<sup><a href=#n>4</a></sup> <code>2<sup>8</sup></code>", "markdown: true") ==
          "1999[^4](#n) `2^8`");
    CHECK(text_of("<pre>2<sup>8</sup></pre>", "markdown: true") == "```\n2^8\n```");
}

TEST_CASE("struck text is marked") {
    check_in_every_mode({
        {"<p>The fee is <del>40</del><ins>55</ins>. Was <s>90 </s>70.",
         "The fee is ~~40~~ 55. Was ~~90~~ 70."},
        {"<span style='text-decoration: line-through'>4<s>0</s></span>55", "~~40~~ 55"},
        {"<del><p>One.<p>Two.</del>", "~~One.~~\n\n~~Two.~~"},
    });
}

TEST_CASE("ruby does not run into its base") {
    CHECK(text_of("<ruby>堰<rp>(</rp><rt>せき</rt><rp>)</rp></ruby>", "") == "堰(せき)");
}

TEST_CASE("MathML keeps its value") {
    const std::string half = "<mfrac><mn>1</mn><mn>2</mn></mfrac>";
    const std::string sum = "<mrow><mi>a</mi><mo>+</mo><mi>b</mi></mrow>";
    check_in_every_mode({
        {"<math><mn>1</mn>" + half + "</math>", "1 1/2"},
        {"<math>" + half + "<mi>x</mi></math>", "(1/2)x"},
        {"<math><mfrac>" + sum + "<mrow><mi>c</mi><mi>d</mi></mrow></mfrac></math>", "(a+b)/(cd)"},
        {"<math><msubsup>" + sum + "<mi>i</mi><mn>2</mn></msubsup><mn>3</mn></math>", "(a+b)_i^2 3"},
        {"<math><msqrt>" + sum + "</msqrt><mo>-</mo><mroot><mn>8</mn><mn>3</mn></mroot></math>",
         "√(a+b)-(8)^(1/3)"},
        {"<math><mn>2</mn><mo>&InvisibleTimes;</mo><mn>3</mn></math>", "2·3"},
        {"<math><mfenced><mtable><mtr><mtd>1</mtd><mtd>2</mtd></mtr><mtr><mtd>3</mtd></mtr></mtable></"
         "mfenced></math>",
         "(1, 2; 3)"},
    });
}

TEST_CASE("a formula is given once, however a page holds it") {
    const std::string drawn =
        "<mjx-math aria-hidden=true><mjx-msup><mjx-mi><mjx-c class=mjx-c1D465></mjx-c></mjx-mi>"
        "<mjx-script><mjx-mn><mjx-c class=mjx-c32></mjx-c></mjx-mn></mjx-script></mjx-msup></mjx-math>";
    const std::string spans = "<span class=katex-html aria-hidden=true><span>x</span><span class=msupsub>" +
                              katex_stack("<span>2</span>") + "</span></span>";
    const std::string script = "<script type=math/tex>x^2</script>";
    for (const std::string& form :
         {square, spans, script, std::string("<img class=math alt=x^2>"),
          "<span class=katex><span class=katex-mathml>" + square + "</span>" + spans + "</span>",
          "<span><span style='display: none'>" + square +
              "</span><img class=mwe-math-fallback-image-inline alt=x^{2}></span>",
          "<span class=MathJax_Preview>x</span><span class=MathJax><nobr>x2</nobr></span>" + script,
          "<span class=MathJax><nobr>x2</nobr><span class=MJX_Assistive_MathML>" + square +
              "</span></span>" += script,
          "<mjx-container>" + drawn + "</mjx-container>",
          "<mjx-container>" + drawn + "<mjx-assistive-mml>" +=
          square + "</mjx-assistive-mml></mjx-container>",
          std::string("<mjx-container><svg><g data-mml-node=msup><g data-mml-node=mi><use data-c=1D465 /></g>"
                      "<g data-mml-node=mn><use data-c=32 /></g></g></svg></mjx-container>")})
        check_in_every_mode({{"<p>So " + form + " grows.", "So x^2 grows."}});
}

TEST_CASE("KaTeX's fraction is read from the top, though it is stacked from the bottom") {
    const std::string parts = katex_stack("<span>2</span><span></span><span>1</span>");
    CHECK(text_of("<span class=katex-html aria-hidden=true><span class=mfrac>" + parts, "") == "1/2");
}

TEST_CASE("text that a browser does not show is left out") {
    check_in_every_mode({
        {"<p>Shown.</p><p style='visibility: hidden'>Unseen.</p>", "Shown."},
        {"<p style=visibility:hidden>No <b style=visibility:visible>Yes</b> No", "Yes"},
        {"1<span style=visibility:collapse>2</span>3", "1 3"},
        {"<dialog>No</dialog><div popover>No</div><p style='display: none; display: block'>Yes", "Yes"},
    });
}

TEST_CASE("a page that is all invisible until a script has run gives its text") {
    const std::string words = "A" + repeated(" word", 600);
    check_in_every_mode(
        {{"<div style=visibility:hidden><p>" + words + "<p style=visibility:hidden>No", words}});
}

TEST_CASE("an inline style can give text lines of its own") {
    CHECK(text_of("<span style=display:block>40</span>55", "") == "40\n55");
}

TEST_CASE("streamed content takes the place of its fallback") {
    check_in_every_mode({
        {R"(<main><template id="B:0"></template>Loading</main><div hidden id="S:0"><p>Text.</div><script>$RC("B:0","S:0")</script>)",
         "Text."},
        {R"(A <!--$?--><template id="B:0"></template><!--$-->Wait<!--/$-->Wait<!--/$--> D)"
         R"(<div hidden id="S:0">B <template id="P:1"></template></div><div hidden id="S:1">C</div>)"
         R"(<script>$RS("S:1","P:1");$RC("B:0","S:0")</script>)",
         "A B C D"},
        {R"(<template id="B:0"></template>Loading<div hidden id="S:0">Never placed</div>)", "Loading"},
        {R"(A<div hidden id="S:0"><template id="B:0"></template>B</div><script>$RC("B:0","S:0")</script>)",
         "A"},
    });
}

TEST_CASE("a declarative shadow root is shown with its slots filled") {
    check_in_every_mode(
        {{"<x-y><template shadowrootmode=open><slot name=t>No</slot> and <slot></slot></template>"
          "body<b slot=t>Title</b></x-y>",
          "Title and body"}});
}
