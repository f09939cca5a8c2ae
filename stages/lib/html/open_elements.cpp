#include "lib/html/open_elements.hpp"

namespace weirline::stages {

OpenElements::OpenElements(TextBuilder& text, ScannedNodes* nodes) : text_(text), nodes_(nodes) {
    top_->tag = MyHTML_TAG_BODY;
}

Within OpenElements::enclosing_rules() const {
    return stack_[find_if([](const OpenElement& element) { return element.is_html(); }, 0)].within;
}

void OpenElements::remove(std::size_t place) {
    --counts_[stack_[place].tag];
    std::copy(&stack_[place] + 1, top_ + 1, &stack_[place]);
    --top_;
}

void OpenElements::leave_form(std::size_t place) {
    if (place == depth()) return close();
    if (stack_[place].look.has(Look::marked)) throw NeedsTree();
    OpenElement& child = stack_[place + 1];
    child.closing_gap = std::max(child.closing_gap, stack_[place].closing_gap);
    child.has_left_form = true;
    remove(place);
}

void OpenElements::open_formatting(const HtmlToken& token) {
    // Of four that are alike the standard forgets one, and telling that takes all their attributes.
    constexpr std::size_t most_alike = 3;
    std::size_t alike = 0;
    for (auto entry = active_.rbegin(); entry != active_.rend() && entry->tag != MyHTML_TAG__UNDEF; ++entry)
        alike += entry->tag == token.tag ? 1 : 0;
    if (alike == most_alike) throw NeedsTree();
    open(token);
    active_.push_back({top_->number, top_->tag, token.look, top_->node});
}

bool OpenElements::is_active(TagId tag) const {
    for (auto entry = active_.rbegin(); entry != active_.rend() && entry->tag != MyHTML_TAG__UNDEF; ++entry) {
        if (entry->tag == tag) return true;
    }
    return false;
}

bool OpenElements::close_formatting(TagId tag) {
    if (!active_.empty() && active_.back().number == top_->number && top_->tag == tag) {
        active_.pop_back();
        drop_top();
        return true;
    }
    if (!is_active(tag)) return false;
    const auto entry = std::ranges::find(active_.rbegin(), active_.rend(), tag, &Formatting::tag).base() - 1;
    if (entry->is_open) {
        const std::size_t place =
            find_if([&](const OpenElement& element) { return element.number == entry->number; },
                    MyHTML_TAG_CATEGORIES_SCOPE);
        if (place == 0) return true;
        close_around_blocks(place);
    }
    active_.erase(entry);
    return true;
}

// Blocks that are open inside the element at `place` move out of it, and stay open. That keeps the order
// of the text, so it matters only if they leave something that shapes it.
void OpenElements::close_around_blocks(std::size_t place) {
    constexpr std::size_t most_moved = 7;
    const std::size_t last_block =
        find_if([](const OpenElement& element) { return element.is_special(); }, 0);
    if (last_block < place) {
        close_from(place);
        return;
    }
    if (last_block - place > most_moved || nodes_ != nullptr) throw NeedsTree();
    close_from(last_block + 1);
    for (std::size_t inner = last_block; inner >= place; --inner) {
        const OpenElement& element = stack_[inner];
        if (element.has_left_form) throw NeedsTree();
        if (element.is_special()) continue;
        if (element.shapes_text || (inner > place && element.is_formatting())) throw NeedsTree();
        remove(inner);
        // The tree has a copy of the formatting in each block.
        opened_ += inner == place ? depth() + 1 - place : 0;
    }
}

void OpenElements::note_closed(std::size_t number) {
    const auto entry = std::ranges::find(active_.rbegin(), active_.rend(), number, &Formatting::number);
    if (entry != active_.rend()) entry->is_open = false;
}

void OpenElements::reopen_closed() {
    auto entry = std::ranges::find(active_.rbegin(), active_.rend(), true, &Formatting::is_open).base();
    for (; entry != active_.end(); ++entry) {
        open({.tag = entry->tag, .look = entry->look});
        if (nodes_ != nullptr) nodes_->share_attributes(top_->node, entry->node);
        entry->number = top_->number;
        entry->is_open = true;
    }
}

void OpenElements::add_marker() {
    // Misnested elements can leave their markers behind.
    if (active_.size() > deepest_html) throw NeedsTree();
    active_.emplace_back();
}

void OpenElements::clear_to_marker() {
    while (!active_.empty()) {
        const bool is_marker = active_.back().tag == MyHTML_TAG__UNDEF;
        active_.pop_back();
        if (is_marker) return;
    }
}

}  // namespace weirline::stages
