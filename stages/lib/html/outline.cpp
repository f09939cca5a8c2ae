#include "lib/html/outline.hpp"

#include "lib/html/layout.hpp"

#include <weirline/text.hpp>

#include <algorithm>

namespace weirline::stages {
namespace {

using Node = HtmlTree::Node;
using Index = PageOutline::Index;

constexpr std::size_t longest_words = 400;
constexpr float longest_label = 90;

float size_of(std::string_view text) {
    std::uint32_t halves = 0;
    for (const char byte : text) {
        const auto unit = static_cast<unsigned char>(byte);
        const bool is_ideograph = unit >= 0xE3 && unit <= 0xED;
        halves += (unit > ' ' && !is_continuation_byte(byte) ? 2U : 0U) + (is_ideograph ? 3U : 0U);
    }
    return static_cast<float>(halves) / 2;
}

bool ends_in(std::string_view text, std::initializer_list<std::string_view> marks) {
    return !text.empty() && std::ranges::any_of(marks, [&](std::string_view mark) {
        return text.back() == mark.back() && text.ends_with(mark);
    });
}

// Blogs often end a sentence with a smiley or an emoji.
bool ends_sentence(std::string_view text) {
    return ends_in(text, {".",  "!",  "?",  ":",  "\"", "”", "“", "»",  "«",  "’",   ".)",  "…", "。",
                          "！", "？", "」", "：", "।",  "؟", "۔", ":)", ";)", ":-)", ";-)", ":D"}) ||
           (text.size() >= 4 && text.substr(text.size() - 4).starts_with("\xF0\x9F"));
}

// An inline or unknown element around blocks is a block itself. Looking a few nodes ahead keeps this linear.
bool wraps_blocks(const Node* node, int depth = 2) {
    int looked = 0;
    for (const Node* child = node->child; child != nullptr && looked++ < 6; child = child->next) {
        if (child->tag_id == MyHTML_TAG__TEXT) continue;
        if (gap_around(child) >= Gap::line || (depth > 1 && wraps_blocks(child, depth - 1))) return true;
    }
    return false;
}

// A fraction that is stacked by a style sheet has its signs only in text for screen readers.
bool is_fraction_sign(Node* node) {
    if (node->tag_id != MyHTML_TAG_SPAN || node->child != node->last_child) return false;
    const std::string_view text = HtmlTree::text_of(node->child);
    return text == "/" || text == "+" || text == "\u2044" || text == " " || text == "\u00A0";
}

// Guesses the host of a page that does not name it: its menus come first, and link within the site.
class HostVote {
public:
    explicit HostVote(std::string_view known) : leader_(known), lead_(known.empty() ? 0 : decisive) {}

    // `host` is empty for a relative link.
    void add(std::string_view host) {
        if (lead_ == decisive) return;
        if (lead_ == 0) leader_ = host;
        lead_ += host == leader_ ? 1 : -1;
    }
    std::string_view winner() const { return lead_ == decisive ? leader_ : std::string_view(); }

private:
    static constexpr int decisive = 5;
    std::string_view leader_;
    int lead_;
};

class Builder {
public:
    Builder(PageOutline& outline, std::string_view host) : outline_(outline), host_(host) {}

    bool enter(Node* node) {
        if (node->tag_id == MyHTML_TAG__TEXT) add_text(node);
        if (node->tag_id == MyHTML_TAG__TEXT || is_unseen(node)) return false;
        if (node->tag_id == MyHTML_TAG_BR && ++breaks_ > 1) end_line();
        if (node->tag_id == MyHTML_TAG_IMG)
            after_image_ = outline_.blocks[open_.back().block].has_image = true;

        Open state = open_.back();
        // Highlighted code has classes such as "comment".
        Hints hints = state.in_code || node->child == nullptr ? Hints() : hints_.hints_of(node);
        const bool is_block = gap_around(node) >= Gap::line || is_cell(node) || wraps_blocks(node);
        // In a checklist, the labels are the text.
        if (node->tag_id == MyHTML_TAG_LABEL && (is_block || outline_.blocks[state.block].is_listed))
            hints.noise = Noise::none;
        // The heading of a section that folds is often a button.
        if (hints.is_unread && !is_fraction_sign(node) &&
            !(node->tag_id == MyHTML_TAG_BUTTON && outline_.blocks[state.block].heading > 0)) {
            outline_.unread.push_back(node);
            return false;
        }
        state.in_code |= is_code(node) || keeps_spacing(node);
        if (node->tag_id == MyHTML_TAG_A) state.link = link_of(node, outline_.blocks[state.block]);
        state.is_noisy = !is_block && (state.is_noisy || hints.noise != Noise::none);
        if (is_block) state.block = begin_block(node, hints);
        open_.push_back(state);
        return true;
    }

    void leave() {
        const Index block = open_.back().block;
        open_.pop_back();
        if (block != open_.back().block) end_block(block);
    }

    void end_block(Index index) {
        end_line();
        PageOutline::Block& block = outline_.blocks[index];
        block.end = static_cast<Index>(outline_.blocks.size());
        block.end_line = static_cast<Index>(outline_.lines.size());
        outline_.blocks[block.parent].has_image |= block.has_image;
    }

    void end_line() {
        line_.end_text = static_cast<Index>(outline_.texts.size());
        if (line_.size > 0) {
            line_.ends_sentence = ends_sentence(last_);
            if (outline_.blocks[line_.block].hints.is_recipe && line_.linked < line_.size)
                line_.linked = line_.linked_away = 0;
            line_.label = label_of_line();
            outline_.lines.push_back(line_);
        }
        line_ = {.first_text = line_.end_text};
    }

private:
    enum class Link : unsigned char { none, home, inward, away };
    struct Open {
        Index block = 0;
        Link link = Link::none;
        bool is_noisy = false;
        bool in_code = false;
    };

    // A plain sentence may begin with any words.
    bool may_be_label() const {
        const PageOutline::Block& block = outline_.blocks[line_.block];
        if (block.is_grid || last_.ends_with(',') || last_.ends_with(';')) return false;
        const bool is_item = (block.is_listed || block.tag() == MyHTML_TAG_DT) && block.heading == 0;
        if (is_item && line_.linked == 0) return false;
        if (line_.linked > 0.2F * line_.size)
            return line_.size <= (last_.ends_with('.') ? 1.4F : 2.0F) * longest_label;
        return line_.size <= longest_label && !last_.ends_with('.');
    }

    Label label_of_line() const {
        if (!may_be_label()) return Label::none;
        const std::string words = outline_.words_of(line_);
        const Label label = label_of(words);
        // "Tags may be nested like this:" leads on to more of the text.
        if (label == Label::aside && line_.linked == 0 && last_.ends_with(':') &&
            std::ranges::count(words, ' ') >= 3)
            return Label::none;
        if (label == Label::reply && line_.linked == 0) return Label::none;
        // "You may also like: <link>" is complete, and the text may go on below it.
        if (label == Label::closing && line_.linked > 15 && line_.size - line_.linked > 6)
            return Label::aside;
        return label;
    }

    Link link_of(Node* anchor, const PageOutline::Block& block) {
        const std::string_view target = HtmlTree::attribute(anchor, "href");
        if (target.empty() || (target.starts_with('#') && block.heading > 0)) return Link::none;
        if (target.starts_with("mailto:")) return Link::away;
        const std::string_view host = host_of_link(target);
        if (!target.starts_with('#')) host_.add(host);
        if (host.empty()) return target == "/" ? Link::home : Link::inward;
        const std::string_view own = host_.winner();
        if (own.empty() || !(host.ends_with(own) || own.ends_with(host))) return Link::away;
        return target.data() + target.size() - (host.data() + host.size()) <= 1 ? Link::home : Link::inward;
    }

    Index begin_block(Node* node, const Hints& hints) {
        end_line();
        const Index parent = open_.back().block;
        const PageOutline::Block outer = outline_.blocks[parent];
        outline_.blocks.push_back(
            {.node = node,
             .parent = parent,
             .first_line = static_cast<Index>(outline_.lines.size()),
             .hints = hints,
             .is_grid = outer.is_grid || keeps_spacing(node) || is_data_table(node),
             .is_quoted = outer.is_quoted || node->tag_id == MyHTML_TAG_BLOCKQUOTE,
             .is_listed = outer.is_listed || node->tag_id == MyHTML_TAG_LI || node->tag_id == MyHTML_TAG_DD,
             .heading = std::max(outer.heading, heading_level(node))});
        outline_.blocks.back().hints.is_recipe |= outer.hints.is_recipe;
        // The cells of a table are named for their columns, such as "date", and a quote's footer is its
        // source.
        if ((outer.is_grid && hints.noise == Noise::minor) ||
            (outer.is_quoted && node->tag_id == MyHTML_TAG_FOOTER))
            outline_.blocks.back().hints.noise = Noise::none;
        return static_cast<Index>(outline_.blocks.size() - 1);
    }

    void add_text(Node* node) {
        const std::string_view text = trim(shown_text(node));
        outline_.texts.push_back(node);
        if (text.empty()) return;
        const Open& state = open_.back();
        const float size = size_of(text);
        // Code, or an address that is spelled out, is there to be read.
        const bool is_link = state.link != Link::none && !state.in_code && !text.starts_with("http") &&
                             !text.starts_with("www.");
        line_.block = state.block;
        if (line_.size == 0) line_.follows_image = after_image_;
        line_.is_entry = (line_.is_entry || line_.size == 0) && state.link == Link::inward;
        const bool breaks_off = ends_in(text, {"...", "…", "…]", "...]"});
        line_.breaks_off = breaks_off || (line_.breaks_off && is_link);
        line_.has_formula |= look_of(node).has(Look::formula);
        line_.leads_home |= state.link == Link::home;
        after_image_ = false;
        line_.size += size;
        line_.linked += is_link ? size : 0;
        line_.linked_away += is_link && state.link == Link::away ? size : 0;
        line_.noisy += state.is_noisy ? size : 0;
        last_ = text;
        breaks_ = 0;
    }

    PageOutline& outline_;
    HostVote host_;
    std::vector<Open> open_{1};
    PageOutline::Line line_;
    std::string_view last_;
    int breaks_ = 0;
    bool after_image_ = false;
    HintReader hints_;
};

}  // namespace

PageOutline::PageOutline(const HtmlNodes& roots, std::string_view host) : blocks(1) {
    Builder builder(*this, host);
    for (Node* root : roots) {
        walk_html_from(
            root, [&](Node* node) { return builder.enter(node); }, [&](Node*) { builder.leave(); });
        builder.end_line();
    }
    builder.end_block(0);
}

bool PageOutline::Block::is_part_of_text() const {
    switch (tag()) {
        case MyHTML_TAG_P:
        case MyHTML_TAG_UL:
        case MyHTML_TAG_OL:
        case MyHTML_TAG_DL:
        case MyHTML_TAG_DD:
        case MyHTML_TAG_BLOCKQUOTE: return true;
        default: return is_grid;
    }
}

bool PageOutline::Block::is_like(const Block& other) const {
    const auto first_class = [](Node* element) {
        const std::string_view classes = HtmlTree::attribute(element, "class").substr(0, 100);
        return classes.substr(0, classes.find(' '));
    };
    if (tag() != other.tag() || node == nullptr) return false;
    const std::string_view name = first_class(node);
    return (!name.empty() || tag() == MyHTML_TAG_SECTION) && name == first_class(other.node);
}

float PageOutline::prose_of(const Line& line) const {
    const Block& block = blocks[line.block];
    const float plain = line.size - line.linked;
    if (line.is_links() || line.label != Label::none || line.noisy > 0.6F * line.size) return 0;
    if (block.heading > 0) return 0.3F * plain;
    if (plain >= 70 || (line.ends_sentence && plain >= 20)) return plain + 0.5F * line.linked;
    if (block.hints.is_recipe) return plain;
    return plain * (block.is_grid || block.tag() == MyHTML_TAG_P ? 0.6F : block.is_listed ? 0.6F : 0.3F);
}

std::string PageOutline::words_of(const Line& line) const {
    std::string words;
    for (Index text = line.first_text; text < line.end_text && words.size() < longest_words; ++text)
        append_plain_words(shown_text(texts[text]).substr(0, 4 * longest_words), words);
    if (words.ends_with(' ')) words.pop_back();
    return words;
}

}  // namespace weirline::stages
