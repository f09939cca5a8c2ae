#pragma once

#include "lib/html/outline.hpp"

#include <optional>

// The parts of a page that can be told by their text and shape, whatever they are named.
namespace weirline::stages {

struct HeadlineAt {
    PageOutline::Index line = 0;
    bool is_title = false;  // The page's title repeats it.
};

// The longest line that a title repeats, with headings first. Failing that, the first h1.
std::optional<HeadlineAt> find_headline(const PageOutline& page, std::string_view title,
                                        const PageHead& head);

// The Hints::cause that all teasers share.
inline constexpr std::size_t teaser_cause = 1;

// Makes noise of teasers, comments and blocks that announce themselves, and clears leads and embedded quotes.
void hint_from_shape(PageOutline& page, const std::optional<HeadlineAt>& headline);

}  // namespace weirline::stages
