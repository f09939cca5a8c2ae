#pragma once

#include "lib/html/scanned_nodes.hpp"
#include "lib/html/text_builder.hpp"

#include <vector>

namespace weirline::stages {

// Which of the standard's rules apply to an element's content.
enum class Within : std::uint8_t { body, table, cell, select, foreign };

struct OpenElement {
    std::string_view name{};
    HtmlTree::Node* node = nullptr;
    std::size_t number = 0;  // In the order of opening.
    unsigned categories = 0;
    std::uint16_t tag = MyHTML_TAG__UNDEF;
    std::uint8_t space = MyHTML_NAMESPACE_HTML;
    Within within = Within::body;
    Gap closing_gap = Gap::none;
    Look look{};             // Plain if it is unseen.
    bool is_unseen = false;  // These three hold for all that is inside, too.
    bool is_invisible = false;
    bool keeps_spacing = false;
    bool shapes_text = false;    // What is in it would read differently outside it.
    bool has_left_form = false;  // Its parent is a form that was closed before it.

    bool is_html() const { return space == MyHTML_NAMESPACE_HTML; }
    bool is(TagId html_tag) const { return tag == html_tag && is_html(); }
    bool is_ended_by(const HtmlToken& token) const {
        return tag == token.tag && (tag != MyHTML_TAG__UNDEF || same_name(name, token.text));
    }
    bool is_special() const { return (categories & MyHTML_TAG_CATEGORIES_SPECIAL) != 0; }
    bool is_formatting() const { return (categories & MyHTML_TAG_CATEGORIES_FORMATTING) != 0; }
};

// The standard's stack of open elements, and its list of active formatting elements. Opening and closing
// give the text its gaps, or else make the `nodes`, if there are any. Place 0 stands for `html` and `body`,
// and for "not found".
class OpenElements {
public:
    OpenElements(TextBuilder& text, ScannedNodes* nodes);

    const OpenElement& top() const { return *top_; }
    const OpenElement& operator[](std::size_t place) const { return stack_[place]; }
    std::size_t depth() const { return static_cast<std::size_t>(top_ - stack_.data()); }
    std::size_t opened() const { return opened_; }
    bool has(TagId tag) const { return counts_[tag] > 0; }

    // Throws StageError if that is too deep.
    void open(const HtmlToken& token, Within within, myhtml_namespace_t space = MyHTML_NAMESPACE_HTML) {
        if (top_ == &stack_.back()) refuse_deep_html();
        const TagTable::Facts& facts = tags_[token.tag];
        const OpenElement& parent = *top_;
        const Look look = token.look.is_plain() ? facts.look : token.look.on_tag(token.tag);
        const bool is_unseen = look.has(Look::hidden) || parent.is_unseen;
        const Gap gap = look.has(Look::block) ? Gap::line : facts.gap;
        *++top_ = {
            .name = token.text,
            .number = ++opened_,
            .categories =
                space == MyHTML_NAMESPACE_HTML ? facts.categories : TagTable::categories(token.tag, space),
            .tag = static_cast<std::uint16_t>(token.tag),
            .space = static_cast<std::uint8_t>(space),
            .within = within,
            .closing_gap = is_unseen ? Gap::none : gap,
            .look = is_unseen ? Look() : look,
            .is_unseen = is_unseen,
            .is_invisible = look.has(Look::invisible) || (parent.is_invisible && !look.has(Look::visible)),
            .keeps_spacing = facts.keeps_spacing || parent.keeps_spacing,
            .shapes_text = look.has(~unsigned{Look::decorative}) || gap != Gap::none};
        ++counts_[token.tag];
        if (nodes_ != nullptr) {
            top_->node = nodes_->add_element(parent.node, token, space);
            return;
        }
        text_.gap(top_->closing_gap);
        text_.begin(top_->look);
    }
    void open(const HtmlToken& token) {
        open(token, top_->within == Within::foreign ? enclosing_rules() : top_->within);
    }
    void close() {
        if (top_->is_formatting()) note_closed(top_->number);
        drop_top();
    }
    // Closes the element at `place` and all inside it. Returns false for place 0.
    bool close_from(std::size_t place) {
        while (place > 0 && depth() >= place) close();
        return place > 0;
    }
    // Takes a form off the stack, while what is open inside it stays there.
    void leave_form(std::size_t place);

    // The innermost HTML element with this tag, unless one of a category in `boundary` is inside it.
    std::size_t find(TagId tag, unsigned boundary = MyHTML_TAG_CATEGORIES_SCOPE) const {
        return has(tag) ? find_if([=](const OpenElement& element) { return element.is(tag); }, boundary) : 0;
    }
    template <class Wanted>
    std::size_t find_if(Wanted wanted, unsigned boundary) const {
        for (std::size_t place = depth(); place > 0; --place) {
            if (wanted(stack_[place])) return place;
            if ((stack_[place].categories & boundary) != 0) break;
        }
        return 0;
    }
    // Those of the innermost HTML element.
    Within enclosing_rules() const;

    void open_formatting(const HtmlToken& token);
    // The adoption agency. Returns false if no such element is active.
    bool close_formatting(TagId tag);
    bool is_active(TagId tag) const;
    // Opens again the formatting that was closed only by the end of a block.
    void reopen_formatting() {
        if (!active_.empty() && !active_.back().is_open) reopen_closed();
    }
    // Formatting does not cross a marker, such as the edge of a cell.
    void add_marker();
    void clear_to_marker();

private:
    // Or a marker, which has no tag.
    struct Formatting {
        std::size_t number = 0;
        std::uint16_t tag = MyHTML_TAG__UNDEF;
        Look look{};
        const HtmlTree::Node* node = nullptr;
        bool is_open = true;
    };

    void drop_top() {
        if (nodes_ == nullptr) {
            text_.end(top_->look);
            text_.gap(top_->closing_gap);
        }
        --counts_[top_->tag];
        --top_;
    }
    void remove(std::size_t place);
    void note_closed(std::size_t number);
    void reopen_closed();
    void close_around_blocks(std::size_t place);

    const TagTable& tags_ = TagTable::shared();
    TextBuilder& text_;
    ScannedNodes* const nodes_;
    std::array<OpenElement, deepest_html - 1> stack_{};
    OpenElement* top_ = stack_.data();
    std::array<std::uint16_t, MyHTML_TAG_LAST_ENTRY> counts_{};
    std::vector<Formatting> active_;
    std::size_t opened_ = 0;
};

}  // namespace weirline::stages
