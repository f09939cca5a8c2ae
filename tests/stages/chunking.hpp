#pragma once

#include "support/effort.hpp"
#include "support/workspace.hpp"

#include <weirline/text.hpp>

#include <catch2/catch.hpp>

#include <random>

namespace weirline::testing {

inline std::string as_records(const Strings& texts) {
    std::string lines;
    for (std::size_t id = 0; id < texts.size(); ++id)
        lines += to_json(Json::Object{{"id", id}, {"text", texts[id]}}) + "\n";
    return lines;
}

inline std::string chunk(const Strings& texts, const std::string& options,
                         const Workspace& here = Workspace()) {
    here.write("in.jsonl", as_records(texts));
    const Finished run = here.run_stages({"read: {path: in.jsonl}", "chunk: {" + options + "}"});
    CAPTURE(run.err);
    REQUIRE(run.exit_code == 0);
    return run.out;
}

inline Strings pieces(const std::string& text, const std::string& options) {
    return column(chunk({text}, options), "text");
}

inline Strings random_texts(std::size_t seed) {
    const Strings words{"a",          "word", "Longer", " ",    " ",
                        " ",          ". ",   "\n",     "\n\n", "\r\n",
                        "          ", "é",    "日本語", "。",   "👩‍👩‍👧",
                        "e\u0301"};
    const Strings markup{"\n# ", "\n## T\n", "\n```\n", "|", "\n- ", "\n===\n", "1", "”"};
    std::mt19937 random(seed);
    Strings texts(usual_or_sanitized(60, 5));
    for (std::string& text : texts) {
        for (std::size_t count = random() % 120; count > 0; --count) {
            const Strings& parts = random() % 8 == 0 ? markup : words;
            text += parts[random() % parts.size()];
        }
    }
    return texts;
}

// Where each code point starts, and where the text ends.
inline std::vector<std::size_t> byte_offsets(const std::string& text) {
    std::vector<std::size_t> offsets;
    for (std::size_t at = 0; at <= text.size(); ++at) {
        if (!is_continuation_byte(text[at])) offsets.push_back(at);
    }
    return offsets;
}

// Requires that the chunks are in order, stand at their offsets and lose nothing. Gives what they repeat.
inline Strings require_sound(const Strings& texts, const std::string& chunks) {
    Strings overlaps;
    std::vector<std::size_t> covered(texts.size());
    std::vector<std::size_t> count(texts.size());
    for (const std::string& line : lines_of(chunks)) {
        const std::size_t id = number(line, "id");
        const std::string& text = texts[id];
        const std::vector<std::size_t> offsets = byte_offsets(text);
        const std::size_t start = offsets.at(number(line, "chunk.start"));
        const std::size_t stop = offsets.at(number(line, "chunk.stop"));
        CAPTURE(text, line);
        REQUIRE(field(line, "text") == text.substr(start, stop - start));
        REQUIRE(number(line, "chunk.index") == count[id]++);
        REQUIRE(stop > covered[id]);
        if (start < covered[id]) {
            overlaps.push_back(text.substr(start, covered[id] - start));
        } else {
            REQUIRE(trim(text.substr(covered[id], start - covered[id])).empty());
        }
        covered[id] = stop;
    }
    for (std::size_t id = 0; id < texts.size(); ++id) REQUIRE(trim(texts[id].substr(covered[id])).empty());
    return overlaps;
}

}  // namespace weirline::testing
