#pragma once

#include "lib/html/tree.hpp"

#include <cstdint>
#include <cstring>
#include <string_view>

namespace weirline::stages {

// What an element's tag and attributes do to its text, as a set of flags.
class Look {
public:
    enum Flag : std::uint16_t {
        hidden = 1U << 0U,     // It takes no room, and nor does anything in it.
        invisible = 1U << 1U,  // Its text leaves a blank, except in elements that are `visible`.
        visible = 1U << 2U,
        block = 1U << 3U,  // Its style gives it lines of its own.
        raised = 1U << 4U,
        lowered = 1U << 5U,
        struck = 1U << 6U,
        ruby = 1U << 7U,        // It says how the text before it is pronounced.
        open = 1U << 8U,        // Without this a dialog is hidden.
        decorative = 1U << 9U,  // Screen readers pass over it.
        formula = 1U << 10U,    // A text node that stands for one.
    };
    static constexpr unsigned marked = raised | lowered | struck | ruby;

    bool has(unsigned flags) const { return (flags_ & flags) != 0; }
    bool is_plain() const { return flags_ == 0; }
    void add(unsigned flags) { flags_ |= static_cast<std::uint16_t>(flags); }
    void remove(unsigned flags) { flags_ &= static_cast<std::uint16_t>(~flags); }

    static Look of_tag(myhtml_tag_id_t tag);
    // This look, which an element's attributes give, together with that of its tag.
    Look on_tag(myhtml_tag_id_t tag) const;

private:
    std::uint16_t flags_ = 0;
};

// Finds the look that an element's attributes give. They come in their order.
class LookReader {
public:
    // A quick test, in either case, that rules out most other names.
    static bool may_include(std::string_view name) {
        const auto has = [&](std::size_t at, char letter) { return (name[at] | 0x20) == letter; };
        switch (name.size()) {
            case 4: return has(0, 'o');
            case 5: return has(0, 's');
            case 6: return has(1, 'i');
            case 7: return has(0, 'p');
            case longest_name: return has(5, 'h');
            default: return false;
        }
    }
    static constexpr std::size_t longest_name = std::string_view("aria-hidden").size();

    void add(std::string_view lower_name, std::string_view value);
    Look look() const { return look_; }

private:
    void declare(std::string_view property, std::string_view value);

    Look look_;
    bool has_hidden_attribute_ = false;
    bool has_style_ = false;
    bool is_display_final_ = false;
};

// From the element's tag and attributes.
Look read_look(const HtmlTree::Node* element);

// What render_page() has stored in a node. A text node is `invisible` if its text is.
inline Look look_of(const HtmlTree::Node* node) {
    Look look;
    std::memcpy(static_cast<void*>(&look), &node->data, sizeof look);
    return look;
}
inline void set_look(HtmlTree::Node* node, Look look) { std::memcpy(&node->data, &look, sizeof look); }

}  // namespace weirline::stages
