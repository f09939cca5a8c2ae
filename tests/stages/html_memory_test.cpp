#include "support/workspace.hpp"

#include <catch2/catch.hpp>

using namespace weirline::testing;
using Catch::Contains;

namespace {

constexpr std::size_t mebibyte = 1 << 20;

Finished decode_pages(const Workspace& here, const std::string& options) {
    return here.run("stages: [read: {format: files, path: '*.html'}, decode: {" + options +
                    "}, write: {path: out.jsonl}]");
}

}  // namespace

TEST_CASE("a page's tree is counted against the run's memory") {
    const Workspace here;
    // The size of neither tells how large its tree is.
    here.write("page.html",
               GENERATE(repeated("<p>a", 25'000), repeated("<p a b c d e f g h i j k>a", 15'000)));
    CHECK(decode_pages(here, GENERATE("html: article", "markdown: true", "select: p")).exit_code == 0);
    CHECK(number(here.report(), "memory.peak") > 8 * mebibyte);
    CHECK(std::ranges::count(field(here.read("out.jsonl"), "text"), 'a') >= 5000);
}

TEST_CASE("markup that would take more than linear time is refused") {
    std::string names;
    for (int number = 0; number < 30'000; ++number) {
        const std::string name = std::to_string(number);
        names.append("<x").append(name).append("></x").append(name).append(">");
    }
    const Workspace here;
    here.write("a.html", GENERATE_COPY(std::string(names), "<math><mi>" + std::string(2 * mebibyte, 'x')));
    CHECK(decode_pages(here, "html: article").exit_code != 0);
    CHECK_THAT(here.failures(), Contains("too_large"));
}

TEST_CASE("a page whose tree passes the limit is refused, and the next is read") {
    const std::string shape = GENERATE("elements", "attributes", "copies");
    CAPTURE(shape);
    const Workspace here;
    here.write("a.html", shape == "elements" ? repeated("<p>a", 5 * mebibyte)
                         : shape == "attributes"
                             ? "<p" + repeated(" a", 10 * mebibyte) + ">a"
                             : "<p><b title=" + std::string(mebibyte, 'a') + ">" + repeated("<p>a", 4000));
    here.write("b.html", "<p>Fine.");
    CHECK(decode_pages(here, "html: article").exit_code == 2);
    CHECK_THAT(here.failures(), Contains("too_large") && Contains("640 MiB") && Contains("max_size"));
    CHECK(field(here.read("out.jsonl"), "text") == "Fine.");
}
