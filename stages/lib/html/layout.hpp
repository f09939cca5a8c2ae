#pragma once

#include "lib/html/look.hpp"

#include <cstdint>

// How a browser lays an element out, as far as its tag and attributes tell.
namespace weirline::stages {

// In ascending order: of two gaps that meet, the wider one stands.
enum class Gap : std::uint8_t { none, space, line, paragraph };

using TagId = myhtml_tag_id_t;

Gap gap_around(TagId tag);
bool keeps_spacing(TagId tag);
bool is_never_seen(TagId tag);

inline Gap gap_around(const HtmlTree::Node* node) {
    return look_of(node).has(Look::block) ? Gap::line : gap_around(node->tag_id);
}
inline bool keeps_spacing(const HtmlTree::Node* node) { return keeps_spacing(node->tag_id); }
bool is_code(const HtmlTree::Node* node);
bool is_cell(const HtmlTree::Node* node);
inline bool is_unseen(const HtmlTree::Node* node) { return look_of(node).has(Look::hidden); }
// Of a text node: a space in the place of invisible text.
inline std::string_view shown_text(HtmlTree::Node* node) {
    return look_of(node).has(Look::invisible) ? " " : HtmlTree::text_of(node);
}
// From 1 to 6, or 0 for what is no heading.
int heading_level(const HtmlTree::Node* node);
// False for a table that only arranges the page.
bool is_data_table(HtmlTree::Node* node);

}  // namespace weirline::stages
