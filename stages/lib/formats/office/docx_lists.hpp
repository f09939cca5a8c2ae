#pragma once

#include "lib/formats/office/docx_styles.hpp"
#include "lib/formats/office/number_formats.hpp"

#include <array>
#include <bitset>

namespace weirline::stages {

// The lists that word/numbering.xml defines. A list (`num`) takes its levels from a scheme (`abstractNum`),
// and may override some.
struct DocxLists {
    struct Level {
        std::optional<int> start;
        std::optional<int> restarts_after;  // The deepest level, from 1, whose items restart this one.
        std::string format = "decimal";
        std::optional<std::string> pattern;  // Such as "%1.%2".
        std::string style;                   // Paragraphs of this style are on this level.
        RunProperties run;
        bool is_legal = false;  // All its numbers are in digits.
        bool touches_text = false;
    };
    using Levels = std::map<int, Level>;
    struct Scheme {
        Levels levels;
        std::string takes_from_style;
    };
    struct List {
        int scheme = -1;
        Levels levels;
        std::map<int, int> starts;
    };

    void read(ByteStream& xml, SizeLimit& tables);

    std::map<int, Scheme> schemes;
    std::map<int, List> lists;
    std::map<std::string, int> schemes_of_styles;
};

// Counts items as Word does: the lists of one scheme share their counters, and a list that overrides a
// level's start restarts that level at its first item there.
class ListCounter {
public:
    ListCounter(const DocxLists& lists, const DocxStyles& styles, NumberFormats& formats)
        : lists_(lists), styles_(styles), formats_(formats) {}

    // Counts a paragraph that has `own` properties beside its style's. Nothing if it is in no list.
    std::optional<ListLabel> next(const ParagraphProperties& own, const DocxStyle& style,
                                  std::size_t& unmapped);

private:
    using Counters = std::array<std::optional<int>, list_levels>;
    using Levels = std::array<const DocxLists::Level*, list_levels>;

    int scheme_of(const DocxLists::List& list) const;
    Levels levels_of(const DocxLists::List& list) const;
    const Counters& count(int id, const Levels& levels, int level);
    std::string fill_pattern(const Levels& levels, int level, const Counters& counters);

    const DocxLists& lists_;
    const DocxStyles& styles_;
    NumberFormats& formats_;
    std::map<int, Counters> counters_;                      // By scheme.
    std::map<int, std::bitset<list_levels>> levels_begun_;  // By list.
};

}  // namespace weirline::stages
