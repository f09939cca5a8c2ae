#pragma once

#include "lib/html/tree.hpp"

// Content that a page sends in one place, and that a browser shows in another.
namespace weirline::stages {

// Whether a `template` with these attributes is a shadow root, or marks where streamed content belongs.
bool moves_content(std::string_view id, std::string_view shadow_root_mode);

// Puts what React has streamed in the place of its fallback, as the page's scripts would.
void place_streamed_content(const HtmlTree& tree);

// Makes a declarative shadow root its parent's content, with the parent's other children in its slots.
void attach_shadow_root(HtmlTree::Node* root);

}  // namespace weirline::stages
