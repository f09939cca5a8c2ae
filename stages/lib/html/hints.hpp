#pragma once

#include "lib/html/tree.hpp"

#include <array>

// What tags, ARIA roles, microdata and the names common to many publishing systems say of an element.
namespace weirline::stages {

// In ascending order of certainty that an element is not the main content.
enum class Noise : unsigned char { none, minor, major, certain };

struct Hints {
    Noise noise = Noise::none;
    std::size_t cause = 0;  // A hash of the name that gave the noise, or 0 for a tag or a role.
    bool is_body = false;   // It is named as the text of an article.
    bool is_post = false;   // An article with its header and footer, or the page's main area.
    bool is_lead = false;
    bool is_note = false;
    bool is_fold = false;    // Hidden until the reader opens it.
    bool is_recipe = false;  // Ingredients or steps, which are content however short.
    bool is_entry = false;   // An hAtom entry, whose other classes are its topics.
    bool is_unread = false;  // A control, or text for screen readers alone.
};

// For one page.
class HintReader {
public:
    Hints hints_of(HtmlTree::Node* node);

private:
    void read_classes(std::string_view classes, Hints& hints);

    // A page repeats a few lists of classes thousands of times.
    std::array<std::pair<std::string_view, Hints>, 128> seen_{};
};

// Appends in lower case, with one space for each run of punctuation and white space.
void append_plain_words(std::string_view text, std::string& words);

}  // namespace weirline::stages
