#pragma once

#include "lib/html/head.hpp"
#include "lib/html/hints.hpp"
#include "lib/html/vocabulary.hpp"

#include <cstdint>

namespace weirline::stages {

// A page as flat lists in document order: its blocks, and the lines of text in them. Sizes are in letters,
// of which a Chinese, Japanese or Korean character counts as several.
struct PageOutline {
    using Index = std::uint32_t;

    // The first block stands for the whole page, and has no node.
    struct Block {
        HtmlTree::Node* node = nullptr;
        Index parent = 0;
        Index end = 0;  // The blocks inside it come before this one.
        Index first_line = 0;
        Index end_line = 0;
        Hints hints{};
        bool has_image = false;
        bool is_grid = false;  // In a table of data, or in code.
        bool is_quoted = false;
        bool is_listed = false;  // In an item of a list.
        int heading = 0;

        // Lists, quotes and tables belong to the text around them, and do not divide it.
        bool is_part_of_text() const;
        // It has the same tag and first class.
        bool is_like(const Block& other) const;
        myhtml_tag_id_t tag() const {
            return node == nullptr ? myhtml_tag_id_t{MyHTML_TAG__UNDEF} : node->tag_id;
        }
    };

    // A run of text that no block and no empty line interrupts.
    struct Line {
        Index block = 0;
        Index first_text = 0;
        Index end_text = 0;
        float size = 0;
        float linked = 0;
        float linked_away = 0;  // To other sites.
        float noisy = 0;        // In inline elements that are hinted as noise.
        bool ends_sentence = false;
        bool breaks_off = false;  // It ends in an ellipsis.
        bool follows_image = false;
        bool is_entry = false;  // All of it is in links within the site, as in a table of contents.
        bool has_formula = false;
        bool leads_home = false;  // It links to the site's front page.
        Label label = Label::none;

        bool is_links() const { return linked > 0.6F * size && size - linked < 60; }
    };

    PageOutline(const HtmlNodes& roots, std::string_view host);

    bool holds(Index outer, Index inner) const { return outer <= inner && inner < blocks[outer].end; }
    // How much of a line reads as running text.
    float prose_of(const Line& line) const;
    // As from append_plain_words(), and cut short if the line is long.
    std::string words_of(const Line& line) const;

    std::vector<Block> blocks;
    std::vector<Line> lines;
    HtmlNodes texts;
    HtmlNodes unread;
};

}  // namespace weirline::stages
