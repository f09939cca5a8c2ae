#pragma once

#include "decode/html/tree.hpp"

// How a browser lays an element out, as far as its tag and attributes tell.
namespace weirline::stages {

// In ascending order: of two gaps that meet, the wider one stands.
enum class Gap { none, space, line, paragraph };

Gap gap_around(const HtmlTree::Node* node);
bool keeps_spacing(const HtmlTree::Node* node);
bool is_code(const HtmlTree::Node* node);
bool is_cell(const HtmlTree::Node* node);
bool style_hides(std::string_view declarations);
bool is_unseen(HtmlTree::Node* node);
// From 1 to 6, or 0 for what is no heading.
int heading_level(const HtmlTree::Node* node);
// False for a table that only arranges the page.
bool is_data_table(HtmlTree::Node* node);

}  // namespace weirline::stages
