#include "lib/html/article.hpp"

#include "lib/html/chapter.hpp"
#include "lib/html/layout.hpp"
#include "lib/html/main_content.hpp"
#include "lib/html/page_kinds.hpp"

#include <algorithm>

namespace weirline::stages {
namespace {

using Index = PageOutline::Index;
using Block = PageOutline::Block;
using Line = PageOutline::Line;

constexpr float least_article = 100;
constexpr std::size_t least_hidden_text = 800;

// Decides which lines in and above the content's block to keep.
class Sieve {
public:
    Sieve(const PageOutline& page, const MainContent& content)
        : page_(page),
          content_(content),
          first_(page.blocks[content.block].first_line),
          end_(page.blocks[content.block].end_line),
          total_(content.tallies[content.block]),
          kept_(page.lines.size()) {}

    std::vector<bool> run(Headline headline) && {
        mark_clutter();
        if (content_.is_chapter) {
            kept_ = lines_of_chapter(page_, content_);
        } else {
            sift_article();
        }
        if (content_.headline) kept_[content_.headline->line] = false;
        const float least = content_.is_chapter ? 0 : std::min(0.1F * total_.size, 100.0F);
        if (kept_size() == 0 || kept_size() < least) keep_all_but_noise();
        if (content_.headline && kept_size() > 0) keep_headline(headline);
        return std::move(kept_);
    }

private:
    const Block& block_of(Index line) const { return page_.blocks[page_.lines[line].block]; }

    void sift_article() {
        for (Index at = first_; at < end_; ++at) kept_[at] = is_content(page_.lines[at]);
        keep_linked_headings();
        cut_closing_sections();
        trim_edges();
        drop_bare_headings();
        add_lead();
    }

    float kept_size() const {
        float size = 0;
        for (Index at = 0; at < kept_.size(); ++at) size += kept_[at] ? page_.lines[at].size : 0;
        return size;
    }

    // Boxes of links, and pictures with their captions.
    bool is_box(Index at) const {
        const Block& block = page_.blocks[at];
        const Tally& own = content_.tallies[at];
        if (block.tag() == MyHTML_TAG_TABLE && own.linked > 0.85F * own.size) return true;
        if (block.is_grid || block.is_quoted || block.heading > 0 || own.prose > 0.4F * total_.prose)
            return false;
        if (block.tag() == MyHTML_TAG_FIGURE) return block.has_image && own.lines <= 3;
        const bool is_list = block.tag() == MyHTML_TAG_UL || block.tag() == MyHTML_TAG_OL;
        if (is_list || block.tag() == MyHTML_TAG_LI || block.tag() == MyHTML_TAG_P) return false;
        return own.lines > 1 && own.linked > 0.5F * own.size && own.prose < 0.25F * own.size;
    }

    void mark_clutter() {
        noise_.resize(page_.blocks.size());
        clutter_.resize(page_.blocks.size());
        for (Index at = 1; at < page_.blocks.size(); ++at) {
            const Block& block = page_.blocks[at];
            if (page_.holds(at, content_.block)) continue;
            noise_[at] = noise_[block.parent] || block.hints.noise != Noise::none;
            clutter_[at] = clutter_[block.parent] || noise_[at] || is_box(at);
        }
    }

    bool is_caption(const Line& line) const {
        const Block& block = page_.blocks[line.block];
        return line.follows_image && !line.ends_sentence && line.size < 70 && block.heading == 0 &&
               block.tag() != MyHTML_TAG_LI && total_.prose > 0.8F * total_.size &&
               total_.prose > 20 * line.size;
    }

    // In a round-up, each heading of the text links to its subject.
    void keep_linked_headings() {
        std::vector<Index> headings;
        for (Index at = first_; at + 1 < end_; ++at) {
            const Block& block = block_of(at);
            if (!kept_[at] && block.heading > 0 && !clutter_[page_.lines[at].block] && kept_[at + 1] &&
                block_of(at + 1).parent == block.parent)
                headings.push_back(at);
        }
        for (const Index at : headings) kept_[at] = headings.size() > 1;
    }

    bool is_content(const Line& line) const {
        const Block& block = page_.blocks[line.block];
        if (clutter_[line.block]) return false;
        if (block.is_grid || block.is_quoted) return true;
        if (line.noisy > 0.6F * line.size) return false;
        if (line.label == Label::reply) return false;
        if (line.label == Label::aside && block.heading == 0 && block.tag() != MyHTML_TAG_LI) return false;
        if (is_caption(line)) return false;
        if (!line.is_links() || block.tag() == MyHTML_TAG_DT) return true;
        // A link among the plain items of a list is one of them.
        const Tally& list = content_.tallies[block.parent];
        if (block.tag() == MyHTML_TAG_LI && list.linked < 0.6F * list.size) return true;
        if (line.ends_sentence && line.linked < line.size && line.size - line.linked > 12) return true;
        return line.linked_away > 0.5F * line.linked && line.size > 12;
    }

    // Near the end such a label ends the article, or its section. Earlier, what follows it stays.
    void cut_closing_sections() {
        float before = 0;
        bool ended = false;
        int level = 0;
        for (Index at = first_; at < end_; ++at) {
            const Line& line = page_.lines[at];
            const bool in_core = page_.holds(content_.core, line.block);
            const int own_level = block_of(at).heading;
            if (in_core && own_level > 0 && own_level <= level && kept_[at]) ended = false;
            if (line.label == Label::closing && kept_[at] && !ended) {
                const bool is_late = before > (in_core ? 0.75F : 0.5F) * total_.prose;
                ended = is_late;
                level = own_level;
                kept_[at] = !is_late && block_of(at).heading > 0;
            }
            before += noise_[line.block] ? 0 : page_.prose_of(line);
            if (ended) kept_[at] = false;
        }
    }

    bool is_solid(Index at) const {
        const Line& line = page_.lines[at];
        const Block& block = block_of(at);
        if (block.is_grid || block.is_quoted || line.has_formula) return true;
        if (line.is_links()) return false;
        if (block.hints.is_recipe) return true;
        switch (block.tag()) {
            case MyHTML_TAG_P:
            case MyHTML_TAG_LI:
            case MyHTML_TAG_DT:
            case MyHTML_TAG_DD: return true;
            default: return line.size >= 70 || (line.size >= 20 && (line.ends_sentence || is_typed(block)));
        }
    }

    // Some editors make each paragraph a div, which has no name as a part of the template would.
    bool is_typed(const Block& block) const {
        return block.tag() == MyHTML_TAG_DIV && block.parent == content_.core &&
               page_.blocks[block.parent].hints.is_body && HtmlTree::attribute(block.node, "class").empty() &&
               HtmlTree::attribute(block.node, "id").empty();
    }

    bool is_plea(Index at) const {
        const Line& line = page_.lines[at];
        if (line.size >= std::min(line.linked > 0 ? 250.0F : 80.0F, 0.2F * total_.prose) ||
            block_of(at).is_grid)
            return false;
        for (Index text = line.first_text; text < line.end_text; ++text) {
            const std::string_view part = HtmlTree::text_of(page_.texts[text]);
            if (part.find("©") != std::string_view::npos || part.find("ⓒ") != std::string_view::npos)
                return true;
        }
        return is_appeal(page_.words_of(line));
    }

    // Dates, bylines and buttons gather at both ends, and above the headline.
    void trim_edges() {
        Index start = first_;
        if (content_.headline && content_.headline->line >= first_ && content_.headline->line < end_) {
            float above = 0;
            for (Index at = first_; at < content_.headline->line; ++at)
                above += kept_[at] ? page_.prose_of(page_.lines[at]) : 0;
            const bool core_is_below = page_.blocks[content_.core].first_line >= content_.headline->line;
            if (above < 0.2F * total_.prose || (core_is_below && content_.headline->is_title))
                start = content_.headline->line + 1;
        }
        // What was taken for the headline may be a heading within the text.
        for (Index at = first_; at < start; ++at) {
            const Block& block = block_of(at);
            if (kept_[at] && block.tag() == MyHTML_TAG_P && block.parent == content_.core &&
                page_.lines[at].ends_sentence && page_.lines[at].size >= 100)
                start = at;
        }
        std::fill(kept_.begin() + first_, kept_.begin() + start, false);
        // A text of short lines, such as a poem, has no telling edges.
        if (total_.prose < 0.5F * total_.size) return;
        for (Index at = start; at < end_ && !(kept_[at] && is_solid(at)); ++at)
            kept_[at] = kept_[at] && block_of(at).heading > 0;
        for (Index at = end_; at > start && !(kept_[at - 1] && is_solid(at - 1) && !is_plea(at - 1)); --at)
            kept_[at - 1] = false;
    }

    bool heads_links(Index heading) const {
        const auto is_dropped_item = [&](Index at) {
            return at < end_ && !kept_[at] && page_.lines[at].is_links() &&
                   block_of(at).tag() == MyHTML_TAG_LI;
        };
        return page_.lines[heading].size < 25 && is_dropped_item(heading + 1) && is_dropped_item(heading + 2);
    }

    // The headings of sections from which everything was dropped.
    void drop_bare_headings() {
        constexpr int text = 7;
        int next = 0;
        bool follows_dropped = false;
        for (Index at = end_; at-- > first_;) {
            const int level = block_of(at).heading;
            if (level > 0 && follows_dropped && (level >= next || heads_links(at))) kept_[at] = false;
            follows_dropped = !kept_[at];
            if (kept_[at]) next = level > 0 ? level : text;
        }
    }

    bool reads_as_lead(const Line& line) const {
        const Block& block = page_.blocks[line.block];
        const bool is_named = block.hints.is_lead || page_.blocks[block.parent].hints.is_lead;
        return line.size >= (is_named ? 60 : 100) && (line.ends_sentence || is_named) &&
               line.linked < 0.3F * line.size;
    }

    // The opening of a text often stands with the headline, apart from the rest.
    void add_lead() {
        constexpr Index farthest = 60;
        if (!content_.headline) return;
        const Index start = content_.headline->line + 1;
        Index between = 0;
        for (Index at = start; at < first_; ++at)
            between += clutter_[page_.lines[at].block] || block_of(at).hints.is_recipe ? 0 : 1;
        for (Index at = start; at < first_ && between <= farthest; ++at) {
            const Line& line = page_.lines[at];
            kept_[at] = (reads_as_lead(line) || block_of(at).hints.is_recipe) && is_content(line);
        }
    }

    // For a page that is all links, such as an index.
    void keep_all_but_noise() {
        const bool has_block = total_.size > 100;
        for (Index at = has_block ? first_ : 0; at < (has_block ? end_ : kept_.size()); ++at)
            kept_[at] = !noise_[page_.lines[at].block];
    }

    void keep_headline(Headline headline) {
        const Index at = content_.headline->line;
        const bool is_inside = at >= first_ && at < end_;
        const bool is_heading = block_of(at).heading > 0;
        if (headline == Headline::keep) kept_[at] = is_inside || (is_heading && at < first_);
        if (headline == Headline::drop && is_inside && !content_.headline->is_title) kept_[at] = true;
    }

    const PageOutline& page_;
    const MainContent& content_;
    Index first_;
    Index end_;
    Tally total_;
    std::vector<bool> kept_;     // For each line.
    std::vector<bool> noise_;    // For each block.
    std::vector<bool> clutter_;  // For each block: noise, or a box.
};

// Some pages hide their text until a script has run, or give it only in a noscript element.
bool reveal_hidden_texts(const HtmlNodes& roots) {
    bool revealed = false;
    const auto enter = [&](HtmlTree::Node* node) {
        if (!look_of(node).has(Look::hidden | Look::invisible) || node->tag_id == MyHTML_TAG__TEXT)
            return true;
        if (node->tag_id != MyHTML_TAG_NOSCRIPT && gap_around(node) < Gap::line) return false;
        std::size_t in_paragraphs = 0;
        const auto count = [&](HtmlTree::Node* inner) {
            if (inner->tag_id == MyHTML_TAG__TEXT && inner->parent->tag_id == MyHTML_TAG_P)
                in_paragraphs += HtmlTree::text_of(inner).size();
            return !is_unseen(inner);
        };
        walk_html(node, count, [](HtmlTree::Node*) {});
        if (in_paragraphs < least_hidden_text || HintReader().hints_of(node).noise != Noise::none)
            return false;
        const auto reveal = [&](HtmlTree::Node* inner) {
            Look look = look_of(inner);
            look.remove(inner == node ? Look::hidden | Look::invisible : Look::invisible);
            set_look(inner, look);
            return true;
        };
        if (node->tag_id == MyHTML_TAG_NOSCRIPT) node->tag_id = MyHTML_TAG_DIV;
        walk_html_from(node, reveal, [](HtmlTree::Node*) {});
        revealed = true;
        return false;
    };
    for (HtmlTree::Node* root : roots) walk_html_from(root, enter, [](HtmlTree::Node*) {});
    return revealed;
}

}  // namespace

HtmlNodes cut_to_article(const HtmlNodes& roots, std::string_view title, const PageHead& head,
                         Headline headline) {
    PageOutline page(roots, head.host);
    std::vector<Noise> marked;
    const auto find = [&] {
        marked.clear();
        for (const Block& block : page.blocks) marked.push_back(block.hints.noise);
        return find_content(page, title, head);
    };
    MainContent content = find();
    if (content.tallies[content.block].prose < least_article && reveal_hidden_texts(roots)) {
        page = PageOutline({}, head.host);  // Or two outlines would be in memory at once.
        page = PageOutline(roots, head.host);
        content = find();
    }
    std::vector<bool> kept = Sieve(page, content).run(headline);
    fit_to_kind_of_page(page, content, head, marked, kept);
    if (std::ranges::find(kept, true) == kept.end()) return roots;

    Index top = content.block;
    for (Index at = 0; at < kept.size(); ++at) {
        const Line& line = page.lines[at];
        while (kept[at] && !page.holds(top, line.block)) top = page.blocks[top].parent;
        for (Index text = line.first_text; !kept[at] && text < line.end_text; ++text)
            HtmlTree::remove(page.texts[text]);
    }
    for (HtmlTree::Node* node : page.unread) HtmlTree::remove(node);
    return top == 0 ? roots : HtmlNodes{page.blocks[top].node};
}

}  // namespace weirline::stages
