// What a user can see of a run: its exit code, its report and its outputs.

#pragma once

#include "support/workspace.hpp"

#include <fmt/format.h>
#include <catch2/catch.hpp>

namespace weirline::testing::runs {

using Catch::Contains;

// Matches a run by its exit code, and shows what the run said if that is another.
class Exits final : public Catch::MatcherBase<Finished> {
public:
    explicit Exits(int code) : code_(code) {}

    bool match(const Finished& run) const override {
        seen_ = run;
        return run.exit_code == code_;
    }
    std::string describe() const override {
        return fmt::format("exits {}; it exited {}, and said:\n{}", code_, seen_.exit_code, seen_.err);
    }

private:
    int code_;
    mutable Finished seen_;
};

// Gives a command to the pipeline that is in job.yaml already.
inline Finished command(const Workspace& here, const std::string& verb, const Strings& flags = {}) {
    Strings arguments{verb, "job.yaml"};
    if (verb == "run" || verb == "retry") arguments.insert(arguments.end(), {"--report", "report.json"});
    arguments.insert(arguments.end(), flags.begin(), flags.end());
    return here.weirline(arguments);
}

// The sorted lines that a shell command prints. Throws if it fails.
inline Strings printed(const Workspace& here, const std::string& script) {
    const Finished run = here.shell("set -eo pipefail; " + script);
    if (run.exit_code != 0) throw std::runtime_error(script + " failed: " + run.err);
    return sorted(lines_of(run.out));
}

inline Strings selected(const Workspace& here, const std::string& sql, const std::string& file = "out.db") {
    Process process({"sqlite3", "-cmd", ".timeout 30000", file, sql}, here.folder());
    process.close_input();
    const Finished run = process.wait();
    if (run.exit_code != 0) throw std::runtime_error(sql + " failed: " + run.err);
    return sorted(lines_of(run.out));
}

// These give the field `text` of each record, sorted.

inline Strings texts_in_table(const Workspace& here, const std::string& file = "out.db") {
    return selected(here, "SELECT text FROM records", file);
}

inline Strings texts_in_jsonl(const Workspace& here, const std::string& file = "out.jsonl") {
    return sorted(column(here.read(file), "text"));
}

// Throws unless `json` is one list.
inline Strings texts_in_list(const std::string& json) {
    const Json list = JsonParser().parse(json);
    if (!list.is(Json::Type::array)) throw std::runtime_error("not a list: " + json);
    Strings texts;
    for (const Json& record : list.array()) texts.push_back(field(to_json(record), "text"));
    return sorted(texts);
}

// Passes over hidden entries, where files wait, and over what --fresh has set aside.
inline Strings texts_in_folder(const Workspace& here, const std::string& folder = "out") {
    Strings texts;
    for (const auto& entry : std::filesystem::directory_iterator(here.folder() / folder)) {
        if (!entry.path().filename().string().starts_with('.') && entry.path().extension() != ".old")
            texts.push_back(read_file(entry));
    }
    return sorted(texts);
}

// The items that the last command ran, whether they succeeded or not.
inline std::size_t items_run(const Workspace& here) {
    return number(here.report(), "items.read") - number(here.report(), "items.skipped");
}

}  // namespace weirline::testing::runs
