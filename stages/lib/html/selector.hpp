#pragma once

#include "lib/html/tree.hpp"

#include <weirline/config.hpp>

namespace weirline::stages {

// One simple selector, and how its element relates to that of the step before.
struct SelectorStep {
    enum class Relation { same, descendant, child, next_sibling, later_sibling };
    enum class Test { any, tag, attribute, position, any_of, none_of, has };
    enum class Match { present, equal, word, dash, prefix, suffix, substring };

    Relation relation = Relation::same;
    Test test = Test::any;
    std::string name;

    Match match = Match::present;
    std::string value;
    bool ignore_case = false;

    // The positions `stride * n + offset`, as in :nth-child().
    long stride = 0;
    long offset = 1;
    bool from_end = false;
    bool of_type = false;

    std::vector<std::vector<SelectorStep>> arguments;
};

using SelectorChain = std::vector<SelectorStep>;

// A CSS selector as plain data, which threads may share.
struct Selector {
    std::string text;
    std::vector<SelectorChain> alternatives;
};

void read_config(const Config& config, Selector& selector);

// A page's elements, for matching. Each step of a selector is one pass over them, where Modest's own finder
// searches again from every match.
class SelectorIndex {
public:
    explicit SelectorIndex(const HtmlTree& tree);

    // The matches that lie in no other match, and neither match `unwanted` nor lie in what does.
    HtmlNodes outermost(const std::vector<Selector>& wanted,
                        const std::vector<Selector>& unwanted = {}) const;

private:
    using Set = std::vector<bool>;
    // The first is the document, which also stands for "none".
    struct Entry {
        HtmlTree::Node* node = nullptr;
        std::size_t parent = 0;
        std::size_t previous = 0;
        std::size_t end = 0;
    };

    void add_matches(const std::vector<SelectorChain>& chains, Set& found) const;
    void add_holders(const SelectorChain& chain, Set& found) const;
    void narrow(const SelectorStep& step, Set& set) const;
    Set at_position(const SelectorStep& step) const;
    Set follow(SelectorStep::Relation relation, const Set& from) const;
    Set follow_back(SelectorStep::Relation relation, const Set& from) const;

    std::vector<Entry> entries_;
};

}  // namespace weirline::stages
