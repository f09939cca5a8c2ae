#pragma once

#include "lib/html/main_content.hpp"

// Pages whose content is no single text: a forum's thread, or a listing, a product or a landing page.
namespace weirline::stages {

// Adds to `kept`, which has the lines of the page's best article, or replaces them. `marked` is each block's
// noise by its markup alone, since here teasers and replies are the content.
void fit_to_kind_of_page(const PageOutline& page, const MainContent& content, const PageHead& head,
                         const std::vector<Noise>& marked, std::vector<bool>& kept);

}  // namespace weirline::stages
