#include "state/pipeline_shape.hpp"

#include "support/workspace.hpp"

#include <weirline/pipeline_file.hpp>
#include <weirline/stages.hpp>

#include <catch2/catch.hpp>

namespace weirline::testing {
namespace {

// Each name is a stage, or a stage and its option. The text of each is `text`.
detail::PipelineShape shape_with(const Strings& names, const std::string& text) {
    detail::PipelineShape shape;
    for (const std::string& name : names) {
        const std::size_t colon = name.find(':');
        const std::string option = colon == std::string::npos ? "" : name.substr(colon + 1);
        const std::string own = option.empty() || option == "from" ? "fixed" : text;
        shape.add({name.substr(0, colon), option, own, digest_of({own})});
    }
    return shape;
}

Strings described(const std::vector<detail::ShapeChange>& changes) {
    Strings lines;
    for (const auto& [stage, option, description] : changes)
        lines.push_back(stage + "|" + option + "|" + description);
    return lines;
}

}  // namespace

TEST_CASE("a shape's changes name each stage and option, and a new or removed stage only once") {
    const auto earlier =
        shape_with({"a", "a:from", "a:size", "a:old", "a.b", "a.b:from", "a.b:size"}, "1").stored();
    const auto now = shape_with({"a", "a:from", "a:size", "a:prune", "c", "c:from"}, "2");
    CHECK(described(now.changes_since(earlier, 2)) ==
          Strings{R"(a.b||"a.b" was removed)", R"(a|old|"a.old" was removed)",
                  R"(a|size|"a.size" was changed)", R"(c||"c" was added)"});
    CHECK(now.changes_since(now.stored(), 2).empty());
}

TEST_CASE("a shape of format 1 is compared by its digests, apart from prune") {
    const auto bytes = [](const char* text) { return std::string(bytes_of(digest_of({text}))); };
    const std::map<std::string, std::string> earlier{{"a", bytes("fixed")},
                                                     {"a.from", bytes("fixed")},
                                                     {"a.prune", bytes("true")},
                                                     {"a.size", bytes("1")}};
    CHECK(shape_with({"a", "a:from", "a:size"}, "1").changes_since(earlier, 1).empty());
    CHECK(shape_with({"a", "a:from", "a:size"}, "2").changes_since(earlier, 1).size() == 1);
}

TEST_CASE("a damaged shape counts as changed") {
    const std::string damaged = GENERATE("", "salt", "salt\nx", "salt\n99999999999 ab\n1 cd");
    CHECK(shape_with({"a"}, "").changes_since({{"a", damaged}}, 2).size() == 1);
}

// It is made of the digests of format 1, so this pins those too.
TEST_CASE("a file's fingerprint is the same in every release") {
    const Workspace here;
    here.write("job.yaml", R"(
params: {token: abc, year: "2023", api: "http://me:${token}@127.0.0.1/${year}${UNSET:-}"}
stages:
  - read: {records: [a]}
  - fetch: {url: "${api}/${token}?year=${year}&key=k", headers: {Accept: "x${year}", Cookie: c}, json: [1, {a: "${token}"}]}
    key: "{{line}}${year}"
  - exec: {command: [cat], env: {A: "a${year}"}}
  - write: {path: "-"}
)");
    CHECK(load_pipeline(here.folder() / "job.yaml", builtin_stages()).facts->fingerprint ==
          "0f4abea0dd698aad69789684e9ecf84d");
}

}  // namespace weirline::testing
