#include "lib/html/landmarks.hpp"

#include <weirline/text.hpp>

#include <algorithm>
#include <utility>

namespace weirline::stages {
namespace {

using Index = PageOutline::Index;
using Block = PageOutline::Block;
using Line = PageOutline::Line;

std::string plain_title(std::string_view title) {
    constexpr std::size_t longest = 500;
    std::string words;
    append_plain_words(title.substr(0, longest), words);
    if (words.ends_with(' ')) words.pop_back();
    return words;
}

bool repeats(std::string_view title, std::string_view words, bool is_heading) {
    constexpr std::size_t telling = 25;
    if (words.empty() || words.size() * (is_heading ? 6 : 2) < title.size()) return false;
    if (title.find(words) != std::string_view::npos) return true;
    // A heading may have a kicker before it, or go on where the title was shortened.
    return is_heading && title.size() >= telling &&
           words.find(title.substr(0, telling)) != std::string_view::npos;
}

// A small block with a link to another of the site's pages for a title, or with a text that breaks off.
bool looks_like_teaser(const PageOutline& page, const Block& block) {
    const Index count = block.end_line - block.first_line;
    if (count > 8 || block.is_part_of_text() || block.is_quoted) return false;
    float size = 0;
    bool has_title = false;
    bool has_link = false;
    bool breaks_off = false;
    for (Index at = block.first_line; at < block.end_line; ++at) {
        const Line& line = page.lines[at];
        const float inward = line.linked - line.linked_away;
        const bool stands_out = page.blocks[line.block].heading > 0 || (block.has_image && line.size > 15);
        has_title |= inward > 0.8F * line.size && size < 60 && stands_out;
        has_link |= inward > 0;
        breaks_off |= line.breaks_off && line.size > 60;
        size += line.size;
    }
    return size < 700 && ((has_title && count > 1) || (has_link && breaks_off));
}

void mark_teasers(PageOutline& page) {
    std::vector<bool> is_teaser(page.blocks.size());
    std::vector<Index> teasers_in(page.blocks.size());
    for (Index at = 1; at < page.blocks.size(); ++at) {
        is_teaser[at] = looks_like_teaser(page, page.blocks[at]);
        teasers_in[page.blocks[at].parent] += is_teaser[at] ? 1 : 0;
    }
    for (Index at = 1; at < page.blocks.size(); ++at) {
        Block& block = page.blocks[at];
        const bool has_title = block.end_line - block.first_line > 1;
        if (!is_teaser[at] || block.hints.noise != Noise::none) continue;
        if (teasers_in[block.parent] < 2 && !(block.has_image && has_title)) continue;
        block.hints.noise = Noise::minor;
        block.hints.cause = teaser_cause;
    }
}

int opening_level(const PageOutline& page, const Block& block) {
    return block.end_line - block.first_line < 2 ? 0
                                                 : page.blocks[page.lines[block.first_line].block].heading;
}

// One common word, such as "Comments" or "Responses", heads a section like any other if paragraphs or code
// follow it directly. Readers' comments and teasers come in blocks of their own.
void clear_ordinary_headings(PageOutline& page) {
    for (Index at = 0; at + 1 < page.lines.size(); ++at) {
        Line& line = page.lines[at];
        if (line.label != Label::closing || line.linked > 0) continue;
        const Line& next = page.lines[at + 1];
        const Block& block = page.blocks[next.block];
        const bool is_paragraph = block.tag() == MyHTML_TAG_P &&
                                  block.parent == page.blocks[line.block].parent && next.ends_sentence &&
                                  page.prose_of(next) >= 40;
        const auto is_letter = [](char byte) { return byte >= 'a' && byte <= 'z'; };
        if (block.tag() == MyHTML_TAG_PRE ||
            (is_paragraph && std::ranges::all_of(page.words_of(line), is_letter)))
            line.label = Label::none;
    }
}

// The id of a section is taken from its heading, and says no more than those of the sections beside it.
void clear_section_ids(PageOutline& page) {
    const auto id_of = [](const Block& block) { return HtmlTree::attribute(block.node, "id"); };
    std::vector<Index> last_child(page.blocks.size());
    for (Index at = 1; at < page.blocks.size(); ++at) {
        Block& block = page.blocks[at];
        const Index previous = std::exchange(last_child[block.parent], at);
        const int level = opening_level(page, block);
        if (block.hints.noise == Noise::none || level == 0 ||
            block.hints.cause != std::hash<std::string_view>()(id_of(block)))
            continue;
        const auto is_peer = [&](Index other) {
            if (other == 0 || other == page.blocks[block.parent].end) return false;
            const Block& peer = page.blocks[other];
            return peer.hints.noise == Noise::none && block.is_like(peer) && !id_of(peer).empty() &&
                   opening_level(page, peer) == level;
        };
        if (is_peer(previous) || is_peer(block.end)) block.hints.noise = Noise::none;
    }
}

// A block that opens with "Related posts" or "Comments" is what it says, unless it is one section among
// others.
void mark_labelled_blocks(PageOutline& page) {
    std::vector<Index> last_child(page.blocks.size());
    for (Index at = 1; at < page.blocks.size(); ++at) {
        Block& block = page.blocks[at];
        const Block& previous = page.blocks[std::exchange(last_child[block.parent], at)];
        const int level = opening_level(page, block);
        if (level == 0 || page.lines[block.first_line].label != Label::closing || block.hints.is_body)
            continue;
        if (block.is_like(previous) && opening_level(page, previous) == level) {
            page.lines[block.first_line].label = Label::none;
        } else if (block.hints.noise < Noise::major && !page.lines[block.first_line].is_links()) {
            block.hints.noise = Noise::major;
            block.hints.cause = 0;
        }
    }
}

// Readers' comments, whatever they are named: siblings that each have a link to reply.
void mark_threads(PageOutline& page) {
    std::vector<Index> replies(page.blocks.size());
    std::vector<Index> threads(page.blocks.size());
    for (const Line& line : page.lines) replies[line.block] += line.label == Label::reply ? 1 : 0;
    for (auto at = static_cast<Index>(page.blocks.size() - 1); at > 0; --at) {
        const Block& block = page.blocks[at];
        replies[block.parent] += replies[at];
        if (replies[at] == 1 && block.end_line - block.first_line > 1) ++threads[block.parent];
    }
    for (Index at = 1; at < page.blocks.size(); ++at) {
        Block& block = page.blocks[at];
        if (replies[at] == 0 || threads[block.parent] < 2 || block.hints.noise >= Noise::major) continue;
        block.hints.noise = Noise::major;
        block.hints.cause = 0;
    }
}

// "3 comments", unlike the section "3. Comments" of a manual.
bool counts_comments(const PageOutline& page, const Block& block) {
    if (block.heading == 0 || block.end_line - block.first_line != 1) return false;
    const Line& line = page.lines[block.first_line];
    if (line.label != Label::closing || line.is_links()) return false;
    std::string_view text;
    for (Index at = line.first_text; at < line.end_text && text.empty(); ++at)
        text = trim(HtmlTree::text_of(page.texts[at]));
    const std::size_t digits = std::min(text.find_first_not_of("0123456789"), text.size());
    return digits > 0 && (digits == text.size() || text[digits] == ' ');
}

// Marks the block after such a heading, and the run of those like it.
void mark_counted_comments(PageOutline& page) {
    for (Index at = 1; at < page.blocks.size(); ++at) {
        const Block& heading = page.blocks[at];
        if (page.blocks[heading.parent].heading > 0 || !counts_comments(page, heading)) continue;
        for (Index next = heading.end; next < page.blocks[heading.parent].end; next = page.blocks[next].end) {
            Block& block = page.blocks[next];
            if (block.heading > 0 || block.end_line - block.first_line < 2 || block.hints.is_body ||
                block.tag() != page.blocks[heading.end].tag())
                break;
            block.hints.noise = std::max(block.hints.noise, Noise::major);
            block.hints.cause = 0;
        }
    }
}

// A post from another site is embedded as a quote, in a wrapper with a name such as "social-widget".
bool is_embedded_quote(const PageOutline& page, const Block& block) {
    const Index count = block.end_line - block.first_line;
    return count > 0 && count <= 8 && block.hints.cause != 0 && block.hints.noise != Noise::certain &&
           std::all_of(page.lines.begin() + block.first_line, page.lines.begin() + block.end_line,
                       [&](const Line& line) { return page.blocks[line.block].is_quoted; });
}

bool is_lead_below(const PageOutline& page, const Block& block, Index headline) {
    const Index count = block.end_line - block.first_line;
    return block.hints.is_lead && block.hints.noise == Noise::minor && count > 0 && count <= 3 &&
           block.first_line > headline && block.first_line <= headline + 6 &&
           !page.lines[block.first_line].is_links();
}

}  // namespace

std::optional<HeadlineAt> find_headline(const PageOutline& page, std::string_view title,
                                        const PageHead& head) {
    const std::string full = plain_title(title);
    const std::string shared = plain_title(head.shared_title);
    const std::string site = plain_title(head.site_name);
    const auto longest = 2 * static_cast<float>(std::max(full.size(), shared.size()));
    std::optional<HeadlineAt> repeated;
    std::optional<HeadlineAt> first;
    std::string opening;  // The words of `repeated`, if it is an h1.
    float best = 0;
    for (Index at = 0; at < page.lines.size(); ++at) {
        const Line& line = page.lines[at];
        const int level = page.blocks[line.block].heading;
        const float rank = level == 1 ? 3.0F : level == 2 ? 2.0F : level > 0 ? 1.2F : 0.9F;
        const float score = line.size * rank * (line.is_links() ? 0.7F : 1.0F);
        const bool may_repeat = score > best && line.size <= longest;
        if (line.leads_home || !(may_repeat || (level == 1 && !first))) continue;
        const std::string words = page.words_of(line);
        if (words == site) continue;
        // '3 thoughts on "<headline>"' repeats the title too.
        if (line.label == Label::closing && level != 1 && !full.starts_with(words)) continue;
        if (level == 1 && !first && !line.is_links()) first = {at, false};
        // A heading within the text may say the headline again, at greater length.
        if (level != 1 && !opening.empty() && words.find(opening) != std::string::npos) continue;
        if (may_repeat && (repeats(full, words, level > 0) || repeats(shared, words, level > 0))) {
            opening = level == 1 && !line.is_links() && words.size() > 15 ? words : "";
            best = score;
            repeated = {at, true};
        }
    }
    return first && page.lines[first->line].size > best ? first : repeated;
}

void hint_from_shape(PageOutline& page, const std::optional<HeadlineAt>& headline) {
    if (headline && headline->is_title) page.lines[headline->line].label = Label::none;
    for (Block& block : page.blocks) {
        if (is_embedded_quote(page, block) || (headline && is_lead_below(page, block, headline->line)))
            block.hints.noise = Noise::none;
    }
    clear_ordinary_headings(page);
    clear_section_ids(page);
    mark_teasers(page);
    mark_labelled_blocks(page);
    mark_threads(page);
    mark_counted_comments(page);
}

}  // namespace weirline::stages
