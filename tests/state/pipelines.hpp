// The pieces from which the tests of later runs put their pipelines together.

#pragma once

#include "state/outcomes.hpp"

namespace weirline::testing::runs {

// Reads in.csv, whose columns are `id`, `version` and any others.
inline const std::string keyed_rows = "{read: {path: in.csv}, key: '{{id}}', version: '{{version}}'}";
// Reads in.txt, with each line in the field `text`.
inline const std::string plain_lines = "read: {path: in.txt, field: text}";

inline std::string without_state(const Strings& stages) {
    return fmt::format("stages:\n- {}\n", fmt::join(stages, "\n- "));
}

inline std::string with_state(const Strings& stages) { return "state: state\n" + without_state(stages); }

// An output for records that have a field `text`.
struct Target {
    std::string stage(const std::string& more_options = "") const {
        return fmt::format("{}: {{{}, {}}}", kind, options, more_options);
    }

    std::string kind;
    std::string options;
    std::string path;
    Strings (*texts)(const Workspace&);
};

inline const Target to_jsonl{"write", "path: out.jsonl", "out.jsonl",
                             [](const Workspace& here) { return texts_in_jsonl(here); }};
inline const Target to_csv{"write", "path: out.csv, columns: [text]", "out.csv",
                           [](const Workspace& here) { return printed(here, "tail -n +2 out.csv"); }};
inline const Target to_folder{"write", "path: 'out/{{text}}.txt', field: text", "out",
                              [](const Workspace& here) { return texts_in_folder(here); }};
inline const Target to_table{"sqlite", "path: out.db", "out.db",
                             [](const Workspace& here) { return texts_in_table(here); }};

// Each of these runs the test that calls it once for each choice.
inline Target each_target() { return GENERATE(values({to_jsonl, to_csv, to_folder, to_table})); }
inline Target file_and_table() { return GENERATE(values({to_jsonl, to_table})); }

inline Strings numbers_below(std::size_t count) { return sorted(lines_of(numbered_lines(count))); }

}  // namespace weirline::testing::runs
