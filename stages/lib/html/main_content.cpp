#include "lib/html/main_content.hpp"

#include "lib/html/chapter.hpp"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

namespace weirline::stages {
namespace {

using Index = PageOutline::Index;
using Block = PageOutline::Block;
using Line = PageOutline::Line;

constexpr float divided_share = 0.55F;

std::vector<Tally> tally(const PageOutline& page) {
    std::vector<Tally> tallies(page.blocks.size());
    for (const Line& line : page.lines) {
        Tally& own = tallies[line.block];
        const float prose = page.prose_of(line);
        own.size += line.size;
        own.linked += line.linked;
        own.prose += prose;
        own.focus += prose;
        ++own.lines;
    }
    // A chain of wrappers divides the text only once.
    std::vector<Index> most_lines_in_child(page.blocks.size());
    for (auto at = static_cast<Index>(page.blocks.size() - 1); at > 0; --at) {
        const Block& block = page.blocks[at];
        if (block.hints.noise != Noise::none) continue;
        const Tally& own = tallies[at];
        Tally& outer = tallies[block.parent];
        const bool divides = own.lines > 1 && !block.is_part_of_text();
        outer.size += own.size;
        outer.linked += own.linked;
        outer.prose += own.prose;
        outer.lines += own.lines;
        outer.focus += own.focus * (divides && most_lines_in_child[at] < own.lines ? divided_share : 1);
        if (divides)
            most_lines_in_child[block.parent] = std::max(most_lines_in_child[block.parent], own.lines);
    }
    return tallies;
}

// What holds the headline or the content is no noise, and its name means nothing elsewhere on the page
// either.
void pardon(PageOutline& page, Index inner, bool spread) {
    std::unordered_set<std::size_t> causes;
    for (Index at = inner; at != 0; at = page.blocks[at].parent) {
        Hints& hints = page.blocks[at].hints;
        if (hints.noise != Noise::none && hints.cause != 0) causes.insert(hints.cause);
        hints.noise = Noise::none;
    }
    if (!spread || causes.empty()) return;
    for (Block& block : page.blocks) {
        if (causes.contains(block.hints.cause)) block.hints.noise = Noise::none;
    }
}

// A name says nothing if it is on the paragraphs of much of the page, or if a page builder has put it on the
// headline's block and on many others.
void pardon_common_names(PageOutline& page, Index headline_block) {
    struct Use {
        Index blocks = 0;
        Index paragraphs = 0;
        float prose = 0;
        bool holds_headline = false;
    };
    std::unordered_map<std::size_t, Use> uses;
    float total = 0;
    for (const Line& line : page.lines) total += page.prose_of(line);
    for (Index at = 1; at < page.blocks.size(); ++at) {
        const Block& block = page.blocks[at];
        if (block.hints.noise == Noise::none || block.hints.noise == Noise::certain ||
            block.hints.cause <= teaser_cause || block.first_line == block.end_line)
            continue;
        Use& use = uses[block.hints.cause];
        ++use.blocks;
        use.holds_headline |= block.hints.noise == Noise::minor && page.holds(at, headline_block);
        if (block.tag() != MyHTML_TAG_P) continue;
        ++use.paragraphs;
        use.prose += page.prose_of(page.lines[block.first_line]);
    }
    std::erase_if(uses, [&](const auto& entry) {
        const Use& use = entry.second;
        return !(use.holds_headline && use.blocks >= 5) && !(use.paragraphs >= 3 && use.prose > 0.4F * total);
    });
    for (Block& block : page.blocks) {
        if (uses.contains(block.hints.cause)) block.hints.noise = Noise::none;
    }
}

// A name is most likely to mislead on a block that holds most of the page, right below the headline.
float trust_within(const Block& block, float share_of_page, bool opens_text) {
    switch (block.hints.noise) {
        case Noise::none: return 1;
        case Noise::minor: return share_of_page > 0.5F && opens_text ? 0.8F : 0.4F;
        case Noise::major: return share_of_page > 0.5F && opens_text && block.hints.cause != 0 ? 0.5F : 0.12F;
        case Noise::certain: return block.hints.is_body ? 0.4F : 0.04F;
    }
    return 1;
}

// The nearest, or 0 if there is none.
Index post_around(const PageOutline& page, Index inner) {
    while (inner != 0 && !page.blocks[inner].hints.is_post) inner = page.blocks[inner].parent;
    return inner;
}

// Some sites print further posts in full below the one that the title names.
void mark_other_posts(PageOutline& page, Index heading) {
    const Index post = post_around(page, heading);
    if (post == 0) return;
    const Block& model = page.blocks[post];
    const auto has_named_text = [&](Index outer) {
        return std::any_of(
            page.blocks.begin() + outer, page.blocks.begin() + page.blocks[outer].end,
            [](const Block& block) { return block.hints.is_body && block.end_line > block.first_line; });
    };
    if (!has_named_text(post)) return;
    for (Index at = model.end; at < page.blocks[model.parent].end; at = page.blocks[at].end) {
        Block& block = page.blocks[at];
        const bool has_title =
            std::any_of(page.blocks.begin() + at, page.blocks.begin() + block.end, [&](const Block& inner) {
                return inner.heading > 0 && inner.heading <= page.blocks[heading].heading + 1;
            });
        if (!block.hints.is_post || block.tag() != model.tag() || !has_title || !has_named_text(at)) continue;
        block.hints.noise = Noise::certain;
        block.hints.cause = 0;
    }
}

// The block with the most undivided prose, weighed by its hints and by how soon it follows the headline.
Index find_core(const PageOutline& page, const MainContent& content) {
    std::vector<float> prose_before(page.lines.size() + 1);
    for (Index at = 0; at < page.lines.size(); ++at)
        prose_before[at + 1] = prose_before[at] + page.prose_of(page.lines[at]);

    std::vector<float> trust(page.blocks.size(), 1);
    std::vector<bool> in_post(page.blocks.size());
    Index core = 0;
    float best = 0;
    for (Index at = 0; at < page.blocks.size(); ++at) {
        const Block& block = page.blocks[at];
        const Tally& own = content.tallies[at];
        const float share =
            (prose_before[block.end_line] - prose_before[block.first_line]) / (prose_before.back() + 1);
        const bool is_above = content.headline && block.end_line <= content.headline->line;
        const float between =
            content.headline
                ? std::max(prose_before[block.first_line] - prose_before[content.headline->line], 0.0F)
                : 0;
        const float own_trust = trust_within(block, share, !is_above && between < 100);
        trust[at] =
            std::min(trust[block.parent], own_trust) * (trust[block.parent] < 1 && own_trust < 1 ? 0.8F : 1);
        if (block.hints.is_body && trust[at] > 0.08F && own_trust == 1) trust[at] = std::max(trust[at], 0.3F);
        in_post[at] = in_post[block.parent] || block.hints.is_post || block.hints.is_body;
        if (own.size == 0 || block.is_part_of_text() || block.heading > 0) continue;
        float score = own.focus * trust[at] * std::max(0.4F, 1 - own.linked / own.size);
        score *= (block.hints.is_body ? 1.8F : 1) * (in_post[at] ? 1.3F : 1) * (own.lines == 1 ? 0.7F : 1);
        score *= is_above ? 0.35F : std::max(0.3F, 1 / (1 + between / 2500));
        if (score < best) continue;
        best = score;
        core = at;
    }
    return core;
}

// The prose in the siblings that are built like `child`, or are bare paragraphs: the rest of a text that is
// split.
float prose_continuing(const PageOutline& page, const MainContent& content, Index child, bool twins_only) {
    const Block& model = page.blocks[child];
    float prose = 0;
    for (Index at = model.parent + 1; at < page.blocks[model.parent].end; at = page.blocks[at].end) {
        const Block& block = page.blocks[at];
        if (at != child && block.hints.noise == Noise::none &&
            (block.is_like(model) || (block.hints.is_body && model.hints.is_body) ||
             (!twins_only && block.is_part_of_text())))
            prose += content.tallies[at].prose;
    }
    return prose;
}

float prose_before_sibling(const PageOutline& page, const MainContent& content, Index child) {
    float prose = 0;
    for (Index at = page.blocks[child].parent + 1; at < child; at = page.blocks[at].end)
        prose += page.blocks[at].hints.noise == Noise::none ? content.tallies[at].prose : 0;
    return prose;
}

// Climbs from the core for as long as that adds more prose than clutter.
Index widen(const PageOutline& page, const MainContent& content, Index core) {
    Index chosen = core;
    const Index post = post_around(page, core);
    bool is_named = false;
    float above_headline = 0;
    for (Index child = core; child != 0; child = page.blocks[child].parent) {
        const Block& inner = page.blocks[child];
        const bool has_headline =
            content.headline && page.holds(child, page.lines[content.headline->line].block);
        if (inner.hints.is_post && (has_headline || inner.tag() == MyHTML_TAG_MAIN)) break;
        is_named |=
            inner.hints.is_body && content.tallies[child].prose < 1.2F * content.tallies[chosen].prose;
        const Tally& held = content.tallies[chosen];
        const Tally& offered = content.tallies[inner.parent];
        if (has_headline && content.headline->is_title)
            above_headline += prose_before_sibling(page, content, child);
        const float prose = offered.prose - held.prose - above_headline;
        // Short lines count as half, and links in full.
        const float clutter = (offered.size - held.size - prose + offered.linked - held.linked) / 2;
        if (prose < 1) continue;
        const bool continues =
            prose_continuing(page, content, child, is_named || has_headline) > 0.5F * prose;
        const bool is_body = page.blocks[inner.parent].hints.is_body && !is_named;
        const bool stays_in_post = post != 0 && page.holds(post, inner.parent);
        const float needed = (is_named        ? 0.8F
                              : stays_in_post ? 0.12F
                              : has_headline  ? 0.5F
                                              : 0.25F) *
                             held.prose;
        if (((continues || is_body) && prose > clutter) || (prose > needed && prose > 2 * clutter)) {
            chosen = inner.parent;
            above_headline = 0;
        }
    }
    return chosen;
}

// In a book, a sidebar is a box of text between two paragraphs.
void pardon_boxed_texts(PageOutline& page, const MainContent& content) {
    const Block& whole = page.blocks[content.block];
    const auto is_paragraph = [&](Index line) {
        const Block& block = page.blocks[page.lines[line].block];
        return block.hints.noise == Noise::none && block.heading == 0 && page.lines[line].ends_sentence;
    };
    std::vector<Index> boxes;
    bool is_amid_text = false;
    for (Index at = content.block + 1; at < whole.end; ++at) {
        const Block& block = page.blocks[at];
        const Tally& own = content.tallies[at];
        if (block.hints.noise != Noise::major || block.tag() != MyHTML_TAG_DIV ||
            own.linked >= 0.3F * own.size)
            continue;
        // DocBook's name and AsciiDoc's.
        const std::string_view name = HtmlTree::attribute(block.node, "class");
        if (name != "sidebar" && name != "sidebarblock") continue;
        const Block& outer = page.blocks[block.parent];
        boxes.push_back(at);
        is_amid_text |= block.first_line > outer.first_line && is_paragraph(block.first_line - 1) &&
                        page.blocks[page.lines[block.first_line - 1].block].parent == block.parent &&
                        block.end_line < whole.end_line;
    }
    for (const Index at : boxes) {
        if (is_amid_text) page.blocks[at].hints.noise = Noise::none;
    }
}

// A doubtful name does not outweigh a good part of the text.
void pardon_long_blocks(PageOutline& page, const MainContent& content) {
    const float total = content.tallies[content.block].prose;
    for (Index at = content.block + 1; at < page.blocks[content.block].end; ++at) {
        Hints& hints = page.blocks[at].hints;
        const Tally& own = content.tallies[at];
        if (hints.noise == Noise::minor && hints.cause > teaser_cause && own.lines >= 3 &&
            own.prose > std::max({0.6F * total, 0.8F * own.size, 600.0F}))
            hints.noise = Noise::none;
    }
}

}  // namespace

MainContent find_content(PageOutline& page, std::string_view title, const PageHead& head) {
    MainContent content;
    content.headline = find_headline(page, title, head);
    hint_from_shape(page, content.headline);
    if (const auto chapter =
            content.headline ? find_chapter(page, content.headline->line, head) : std::nullopt) {
        const Index opening = page.blocks[*chapter].first_line;
        content.headline =
            HeadlineAt{opening, content.headline->is_title && content.headline->line == opening};
        pardon(page, page.lines[opening].block, false);
        content.block = content.core = *chapter;
        content.is_chapter = true;
        content.tallies = tally(page);
        return content;
    }
    const Index title_block = content.headline ? page.lines[content.headline->line].block : 0;
    const Index heading = page.blocks[title_block].heading > 0 ? title_block : 0;
    pardon_common_names(page, heading);
    pardon(page, heading, false);
    if (heading != 0 && content.headline->is_title) mark_other_posts(page, heading);
    content.tallies = tally(page);
    content.core = find_core(page, content);
    pardon(page, content.core, true);
    content.tallies = tally(page);
    content.block = widen(page, content, content.core);
    pardon_long_blocks(page, content);
    pardon_boxed_texts(page, content);
    content.tallies = tally(page);
    return content;
}

}  // namespace weirline::stages
