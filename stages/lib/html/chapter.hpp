#pragma once

#include "lib/html/main_content.hpp"

// A page of a manual or a book. Its text is one block that opens with a heading, and nothing is strewn into
// that, so short lines, links and words such as "comments" are text like any other.
namespace weirline::stages {

// The block that holds the page's chapter, if it has one. `heading` is a line in it.
std::optional<PageOutline::Index> find_chapter(const PageOutline& page, PageOutline::Index heading,
                                               const PageHead& head);

// For each line of the page, whether it is a part of the chapter's text.
std::vector<bool> lines_of_chapter(const PageOutline& page, const MainContent& content);

}  // namespace weirline::stages
