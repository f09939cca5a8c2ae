#pragma once

#include <string_view>

// The words that many sites and languages share. Nothing here may name one site.
namespace weirline::stages {

enum class Meaning {
    none,
    neutral,  // It only looks like a compound of a telling word.
    state,    // The words after it tell what the element has or lacks: "has-sidebar".
    post,
    body,
    lead,
    teaser,  // A lead if it is next to the headline, and otherwise noise.
    note,
    fold,
    recipe,
    entry,
    unread,
    minor,
    major,
    certain,
};

// Of one word in a class or an id, in lower case.
Meaning meaning_of_word(std::string_view word);
// Of all its words, run together.
Meaning meaning_of_name(std::string_view letters);

enum class Label : unsigned char {
    none,
    aside,    // "Advertisement", "Posted in ..."
    reply,    // The link under a reader's comment.
    closing,  // "Related posts", "Leave a reply": what follows is no content either.
};

// What a short line announces. `words` is from append_plain_words().
Label label_of(std::string_view words);
// Whether a line asks the reader to follow, subscribe or share, or is a legal notice.
bool is_appeal(std::string_view words);

}  // namespace weirline::stages
