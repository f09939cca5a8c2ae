#pragma once

#include "lib/html/landmarks.hpp"

namespace weirline::stages {

// Sums over the lines in a block, without those in the noise inside it.
struct Tally {
    float size = 0;
    float linked = 0;
    float prose = 0;
    float focus = 0;  // Prose, which counts for less the more deeply it is divided.
    PageOutline::Index lines = 0;
};

// Where on a page its main content is.
struct MainContent {
    PageOutline::Index block = 0;
    PageOutline::Index core = 0;  // The block in it that is most surely content.
    bool is_chapter = false;
    std::optional<HeadlineAt> headline;
    std::vector<Tally> tallies;  // For each block.
};

// Also corrects the page's hints: those that prove wrong are taken back, and teasers become noise.
MainContent find_content(PageOutline& page, std::string_view title, const PageHead& head);

}  // namespace weirline::stages
