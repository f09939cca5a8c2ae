#include "state/outcomes.hpp"
#include "support/embeddings_server.hpp"

namespace weirline::testing::runs {
namespace {

struct Searchable {
    void store(const Strings& texts, const std::string& stage = "") const {
        std::string lines;
        for (const std::string& text : texts)
            lines += to_json(Json::Object{{"id", &text - texts.data()}, {"text", text}}) + '\n';
        here.write("in.jsonl", lines);
        REQUIRE_THAT(here.run("{state: s, stages: [read: {path: in.jsonl}, " + stage +
                              "sqlite: {path: out.db, search: text, prune: true}]}"),
                     Exits(0));
    }
    Strings found(const std::string& question) const {
        const Finished done = command(here, "search", {question, "--json"});
        REQUIRE_THAT(done, Exits(0));
        return column(done.out, "id");
    }

    Workspace here;
};

}  // namespace

TEST_CASE_METHOD(Searchable, "search finds words in any script, whatever their case and accents") {
    store({"The weir keeps the river's level steady in dry summers.",
           "Die Straße führt über die Brücke zum Café.", "我们使用PostgreSQL数据库保存订单。",
           "长江是中国最长的河流。", "東京のコーヒーショップで会いましょう。",
           "แม่น้ำเจ้าพระยาไหลผ่านกรุงเทพมหานคร", "ช้างเป็นสัตว์ประจำชาติของประเทศไทย",
           "Một người ở Hà Nội, και η Αθήνα, i Łódź.", "서울에서 친구를 만났다."});
    const std::map<std::string, std::string> answers{{"What is keeping rivers steadier?", "0"},
                                                     {"BRUCKE", "1"},
                                                     {"cafe\u0301", "1"},
                                                     {"strasse", "1"},
                                                     {"订单", "2"},
                                                     {"postgresql", "2"},
                                                     {"中国最长的河是哪一条？", "3"},
                                                     {"河", "3"},
                                                     {"コーヒー", "4"},
                                                     {"กรุงเทพ", "5"},
                                                     {"สัตว์ประจำชาติไทยคืออะไร", "6"},
                                                     {"nguoi", "7"},
                                                     {"ΑΘΗΝΑ", "7"},
                                                     {"lodz", "7"},
                                                     {"친구", "8"}};
    for (const auto& [question, id] : answers) {
        CAPTURE(question);
        const Strings ids = found(question);
        REQUIRE_FALSE(ids.empty());
        CHECK(ids.front() == id);
    }
    for (const char* absent : {"weird", "北京", "แมว"}) CHECK(found(absent).empty());
}

TEST_CASE_METHOD(Searchable, "any text is a valid question") {
    store({"pick one AND the other", "nothing"});
    for (const char* question : {"\"other", "other*)", "text: other", "NEAR(other", "-other", "--other",
                                 "'; DROP TABLE other --", "AND", "\xFF other"}) {
        CAPTURE(question);
        CHECK(found(question) == Strings{"0"});
    }
    for (const std::string& question : Strings{"", "?!", repeated("x ", 30'000)})
        CHECK(found(question).empty());
}

TEST_CASE_METHOD(Searchable, "search shows the top rows with their columns, and says what it lacks") {
    here.write("job.yaml", "stages: [read: {path: in.jsonl}, sqlite: {path: out.db, search: text}]");
    CHECK_THAT(command(here, "search", {"a"}).err, Contains("run the pipeline first"));
    CHECK_FALSE(here.has("out.db"));
    store({"a b", "a c", "a d", "a e", "a f", "a \x1b[2J rare"});
    CHECK(found("a").size() == 5);
    const std::string best = command(here, "search", {"--top", "1", "--json", "a", "rare"}).out;
    CHECK(column(best, "id") == Strings{"5"});
    CHECK(std::stod(field(best, "score")) > 0);
    CHECK(command(here, "search", {"rare"}).out == "1.  text: a \\x1b[2J rare\n    id: 5\n");
    CHECK_THAT(command(here, "search"), Exits(64));
    here.write("job.yaml", "stages: [read: {path: in.jsonl}, sqlite: {path: out.db}]");
    CHECK_THAT(command(here, "search", {"a"}).err, Contains("search: [text]"));
}

TEST_CASE_METHOD(Searchable, "search merges meaning with words, and goes on by words if the model fails") {
    std::atomic<bool> is_down = false;
    const EmbeddingsServer model({.intercept = [&](Exchange& exchange, const Strings&) {
        if (is_down) exchange.respond(401);
        return is_down.load();
    }});
    store({"red apples", "kitten", "a small cat"},
          "embed: {" + model.options() + ", query: 'kitten kitten {{text}}'}, ");
    const Strings ids = found("cat");
    CHECK(ids == Strings{"2", "1", "0"});
    CHECK(model.inputs().back() == "kitten kitten cat");
    CHECK_THAT(command(here, "search", {"cat", "--json"}).out, !Contains("embedding"));
    is_down = true;
    const Finished alone = command(here, "search", {"cat", "--json"});
    CHECK_THAT(alone, Exits(2));
    CHECK(column(alone.out, "id") == Strings{"2"});
}

TEST_CASE_METHOD(Searchable, "an index of the user's own is left alone, and is kept up to date") {
    const std::string own =
        "CREATE VIRTUAL TABLE records_search USING fts5(text, tokenize='porter', content=\"records\")";
    if (GENERATE(true, false)) {
        store({"running"});
        selected(here, "DROP TABLE records_search; " + own +
                           "; INSERT INTO records_search(records_search) VALUES ('rebuild')");
    } else {
        selected(here, "CREATE TABLE records(rowid INTEGER PRIMARY KEY, text); " + own);
    }
    store({"running", "jumping"});
    CHECK(selected(here, "SELECT sql FROM sqlite_master WHERE name = 'records_search'") == Strings{own});
    CHECK(found("jumps") == Strings{"1"});
}

}  // namespace weirline::testing::runs
