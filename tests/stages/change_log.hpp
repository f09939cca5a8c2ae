// A store for `changes` that is only a log of what it was sent.

#pragma once

#include "state/outcomes.hpp"

namespace weirline::testing::runs {

// It appends to the file $LOG. If there is a file "crash", it takes that away and ends without its answer.
inline std::string logging_command() {
    return R"(command: [sh, -c, 'unset LD_PRELOAD; while read -r line; do printf "%s\n" "$line" >> "$LOG"; [ -e crash ] && rm crash && exit 1; echo ok; done'])";
}

// The sorted `text` of the records that such a store holds now.
inline Strings texts_in_store(const Workspace& here, const std::string& log) {
    std::map<std::string, Json> documents;
    for (const std::string& line : here.has(log) ? lines_of(here.read(log)) : Strings()) {
        const Json change = JsonParser().parse(line);
        documents[field(line, "document")] =
            field(line, "op") == "replace" ? *change.find("records") : Json();
    }
    Strings texts;
    for (const auto& [name, records] : documents) {
        for (const Json& record : records.array()) texts.emplace_back(record.find("text")->text());
    }
    return sorted(texts);
}

}  // namespace weirline::testing::runs
