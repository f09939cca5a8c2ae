#pragma once

#include "decode/html/tree.hpp"

#include <cstdint>
#include <optional>

// How a browser lays an element out, as far as its tag and attributes tell.
namespace weirline::stages {

// In ascending order: of two gaps that meet, the wider one stands.
enum class Gap : std::uint8_t { none, space, line, paragraph };

using TagId = myhtml_tag_id_t;

Gap gap_around(TagId tag);
bool keeps_spacing(TagId tag);
bool is_never_seen(TagId tag);

// Tells from an element's attributes, given in their order, whether it is hidden.
class HidingAttributes {
public:
    // A quick test, in either case, that rules out most other names.
    static bool may_include(std::string_view name) {
        return (name.size() == 5 && (name[0] | 0x20) == 's') || (name.size() == 6 && (name[1] | 0x20) == 'i');
    }
    void add(std::string_view lower_name, std::string_view value);
    bool hide() const { return is_hidden_.value_or(is_styled_away_); }

private:
    std::optional<bool> is_hidden_;
    bool is_styled_away_ = false;
};

inline Gap gap_around(const HtmlTree::Node* node) { return gap_around(node->tag_id); }
inline bool keeps_spacing(const HtmlTree::Node* node) { return keeps_spacing(node->tag_id); }
bool is_code(const HtmlTree::Node* node);
bool is_cell(const HtmlTree::Node* node);
bool style_hides(std::string_view declarations);
bool is_unseen(HtmlTree::Node* node);
// From 1 to 6, or 0 for what is no heading.
int heading_level(const HtmlTree::Node* node);
// False for a table that only arranges the page.
bool is_data_table(HtmlTree::Node* node);

}  // namespace weirline::stages
