#include "lib/html/chapter.hpp"

#include <algorithm>

namespace weirline::stages {
namespace {

using Index = PageOutline::Index;
using Block = PageOutline::Block;
using Line = PageOutline::Line;

// A sentence. Less is a label, a date or a button.
constexpr float least_prose = 40;

bool is_page(const Block& block) {
    return block.node == nullptr || block.tag() == MyHTML_TAG_BODY || block.tag() == MyHTML_TAG_HTML;
}

bool is_named_section(const Block& block) {
    const bool is_section =
        block.tag() == MyHTML_TAG_SECTION || block.tag() == MyHTML_TAG_DIV || block.heading > 0;
    return is_section && !block.hints.is_post && !HtmlTree::attribute(block.node, "id").empty();
}

// Links to other pages or sections, one to a line, and no words of its own.
bool is_contents(const PageOutline& page, const Block& list) {
    constexpr Index fewest_entries = 3;
    return list.end_line - list.first_line >= fewest_entries &&
           std::all_of(page.lines.begin() + list.first_line, page.lines.begin() + list.end_line,
                       [&](const Line& line) {
                           return line.is_entry && page.blocks[line.block].tag() == MyHTML_TAG_LI;
                       });
}

bool is_clutter(const PageOutline& page, const Block& block, const Tally& own) {
    if (block.tag() == MyHTML_TAG_UL || block.tag() == MyHTML_TAG_OL) {
        if (!page.blocks[block.parent].is_listed && is_contents(page, block)) return true;
    }
    if (block.hints.noise == Noise::none || block.hints.cause == teaser_cause ||
        block.tag() == MyHTML_TAG_FIGCAPTION)
        return false;
    if (block.hints.noise == Noise::certain || block.tag() == MyHTML_TAG_NAV ||
        block.tag() == MyHTML_TAG_FOOTER || block.tag() == MyHTML_TAG_FORM)
        return true;
    const bool is_running_text =
        block.tag() == MyHTML_TAG_P || block.heading > 0 || block.is_listed || block.is_grid;
    return is_running_text ? own.linked > 0.5F * own.size : own.prose < least_prose;
}

}  // namespace

std::optional<Index> find_chapter(const PageOutline& page, Index heading, const PageHead& head) {
    if (!head.is_in_sequence) return std::nullopt;
    Index top = page.lines[heading].block;
    while (!page.blocks[top].hints.is_post && !is_page(page.blocks[page.blocks[top].parent]))
        top = page.blocks[top].parent;
    const Block& whole = page.blocks[top];
    // The posts of a blog are in a sequence too.
    if (whole.hints.is_entry || whole.tag() == MyHTML_TAG_ARTICLE || whole.heading > 0) return std::nullopt;

    Index opening = page.lines[whole.first_line].block;
    if (page.blocks[opening].heading == 0) return std::nullopt;
    while (opening != top && !is_named_section(page.blocks[opening])) opening = page.blocks[opening].parent;
    if (!is_named_section(page.blocks[opening])) return std::nullopt;

    // Outside a main area, only the links to the next pages may stand beside it.
    float beside = 0;
    for (const Line& line : page.lines) beside += page.holds(top, line.block) ? 0 : line.size;
    constexpr float longest_navigation = 500;
    return whole.hints.is_post || beside < longest_navigation ? std::optional(top) : std::nullopt;
}

std::vector<bool> lines_of_chapter(const PageOutline& page, const MainContent& content) {
    const Block& whole = page.blocks[content.block];
    std::vector<bool> is_dropped(page.blocks.size());
    for (Index at = content.block + 1; at < whole.end; ++at) {
        const Block& block = page.blocks[at];
        is_dropped[at] = is_dropped[block.parent] || is_clutter(page, block, content.tallies[at]);
    }
    std::vector<bool> kept(page.lines.size());
    for (Index at = whole.first_line; at < whole.end_line; ++at) kept[at] = !is_dropped[page.lines[at].block];
    return kept;
}

}  // namespace weirline::stages
