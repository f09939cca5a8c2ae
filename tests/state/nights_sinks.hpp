// The sinks that the nights test plays against. A new sink is one more entry.

#pragma once

#include "stages/change_log.hpp"
#include "state/nights_model.hpp"
#include "support/postgres_server.hpp"

namespace weirline::testing::runs::nights {

// What a sink asks of the input, because two records cannot share a file.
enum class Needs { nothing, no_equal_rows, lasting_items };

struct Sink {
    // The test makes such a table itself, with a primary key.
    bool has_own_key() const { return kind == "postgres" && documents == Documents::by_group; }

    std::string kind;
    // NAME stands for the output's name. Each record has `id`, `group`, `place` and `text`.
    std::string options;
    // Gives the sorted texts.
    Strings (*read)(const Workspace&, const std::string& name);
    Documents documents = Documents::none;
    Needs needs = Needs::nothing;
};

inline const std::vector<Sink>& all_sinks() {
    using Name = const std::string&;
    const auto table = [](const Workspace& here, Name name) { return texts_in_table(here, name + ".db"); };
    const auto searched = [](const Workspace& here, Name name) {
        return selected(here, "SELECT text FROM records_search('a OR b OR c OR d OR e OR z')", name + ".db");
    };
    const auto postgres = [](const Workspace& here, Name name) {
        return asked_of_postgres(here.read("postgres.url"), "SELECT text FROM " + name);
    };
    const auto stored = [](const Workspace& here, Name name) { return texts_in_store(here, name + ".log"); };
    static const std::vector<Sink> sinks{
        {"write", "path: NAME.jsonl",
         [](const Workspace& here, Name name) { return texts_in_jsonl(here, name + ".jsonl"); }},
        {"write", "path: NAME.csv, columns: [text]",
         [](const Workspace& here, Name name) {
             const std::string all = here.read(name + ".csv");
             return all.starts_with("text\n") ? sorted(lines_of(all.substr(5))) : Strings{"no header"};
         }},
        {"write", "path: NAME.jsonl.gz",
         [](const Workspace& here, Name name) {
             return printed(here, "zcat " + name + ".jsonl.gz | grep -o '[a-z]-[0-9]-[0-9]'");
         }},
        {"write", "path: NAME.json",
         [](const Workspace& here, Name name) { return texts_in_list(here.read(name + ".json")); }},
        {"write", "path: NAME.csv.zst, columns: [text]",
         [](const Workspace& here, Name name) {
             return printed(here, "zstdcat " + name + ".csv.zst | tail -n +2");
         }},
        {"write", "path: 'NAME/{{text}}.txt', field: text", texts_in_folder, Documents::none,
         Needs::no_equal_rows},
        // Here a new version writes to the names of the old one.
        {"write", "path: 'NAME/{{place}}.txt', field: text", texts_in_folder, Documents::none,
         Needs::lasting_items},
        {"sqlite", "path: NAME.db", table},
        {"sqlite", "path: NAME.db, replace_by: id, search: text", searched, Documents::by_id},
        {"sqlite", "path: NAME.db, replace_by: group", table, Documents::by_group},
        {"postgres", "table: NAME, url: '${postgres}', columns: {text: text}", postgres},
        {"postgres",
         "table: NAME, url: '${postgres}', columns: {id: id, text: text}, replace_by: id, search: text",
         postgres, Documents::by_id},
        {"postgres", "table: NAME, url: '${postgres}', replace_by: group", postgres, Documents::by_group},
        {"changes", "env: {LOG: NAME.log}, " + logging_command(), stored},
        {"changes", "env: {LOG: NAME.log}, replace_by: group, " + logging_command(), stored,
         Documents::by_group},
    };
    return sinks;
}

}  // namespace weirline::testing::runs::nights
