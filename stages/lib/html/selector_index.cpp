#include "lib/html/selector.hpp"
#include "lib/html/tags.hpp"

#include <weirline/text.hpp>

#include <algorithm>
#include <map>

namespace weirline::stages {
namespace {

using Node = HtmlTree::Node;
using Relation = SelectorStep::Relation;
using Test = SelectorStep::Test;
using Match = SelectorStep::Match;

bool attribute_matches(Node* node, const SelectorStep& step) {
    if (!HtmlTree::has_attribute(node, step.name)) return false;
    const std::string_view given = HtmlTree::attribute(node, step.name);
    const std::string lowered = step.ignore_case ? ascii_lower(given) : "";
    const std::string_view value = step.ignore_case ? lowered : given;
    switch (step.match) {
        case Match::present: return true;
        case Match::equal: return value == step.value;
        case Match::word: return has_word(value, step.value);
        case Match::dash: return value == step.value || value.starts_with(step.value + '-');
        case Match::prefix: return !step.value.empty() && value.starts_with(step.value);
        case Match::suffix: return !step.value.empty() && value.ends_with(step.value);
        case Match::substring: return !step.value.empty() && value.find(step.value) != std::string_view::npos;
    }
    return false;
}

bool tag_matches(const Node* node, const SelectorStep& step) {
    return same_name(HtmlTree::name_of(node), step.name);
}

bool goes_down(Relation relation) { return relation == Relation::descendant || relation == Relation::child; }
bool repeats(Relation relation) {
    return relation == Relation::descendant || relation == Relation::later_sibling;
}

}  // namespace

SelectorIndex::SelectorIndex(const HtmlTree& tree) : entries_{{tree.root()}} {
    std::size_t parent = 0;
    std::size_t previous = 0;
    const auto enter = [&](Node* node) {
        if (node->tag_id <= MyHTML_TAG__DOCTYPE) return false;
        entries_.push_back({node, parent, previous});
        parent = entries_.size() - 1;
        previous = 0;
        return true;
    };
    walk_html(tree.root(), enter, [&](Node*) {
        entries_[parent].end = entries_.size();
        previous = parent;
        parent = entries_[parent].parent;
    });
}

HtmlNodes SelectorIndex::outermost(const std::vector<Selector>& wanted,
                                   const std::vector<Selector>& unwanted) const {
    Set taken(entries_.size());
    Set skipped(entries_.size());
    for (const Selector& selector : wanted) add_matches(selector.alternatives, taken);
    for (const Selector& selector : unwanted) add_matches(selector.alternatives, skipped);
    HtmlNodes nodes;
    for (std::size_t at = 1; at < entries_.size();
         at = taken[at] || skipped[at] ? entries_[at].end : at + 1) {
        if (taken[at] && !skipped[at]) nodes.push_back(entries_[at].node);
    }
    return nodes;
}

void SelectorIndex::add_matches(const std::vector<SelectorChain>& chains, Set& found) const {
    for (const SelectorChain& chain : chains) {
        Set set(entries_.size(), true);
        for (const SelectorStep& step : chain) {
            if (step.relation != Relation::same) set = follow(step.relation, set);
            narrow(step, set);
        }
        for (std::size_t at = 1; at < set.size(); ++at) found[at] = found[at] || set[at];
    }
}

// The elements from which `chain` leads to a match.
void SelectorIndex::add_holders(const SelectorChain& chain, Set& found) const {
    Set set(entries_.size(), true);
    for (auto step = chain.rbegin(); step != chain.rend(); ++step) {
        narrow(*step, set);
        if (step->relation != Relation::same) set = follow_back(step->relation, set);
    }
    for (std::size_t at = 1; at < set.size(); ++at) found[at] = found[at] || set[at];
}

void SelectorIndex::narrow(const SelectorStep& step, Set& set) const {
    const auto keep_if = [&](auto passes) {
        set[0] = false;
        for (std::size_t at = 1; at < set.size(); ++at) set[at] = set[at] && passes(at);
    };
    Set found(entries_.size());
    switch (step.test) {
        case Test::any: return keep_if([](std::size_t) { return true; });
        case Test::tag: return keep_if([&](std::size_t at) { return tag_matches(entries_[at].node, step); });
        case Test::attribute:
            return keep_if([&](std::size_t at) { return attribute_matches(entries_[at].node, step); });
        case Test::position: found = at_position(step); break;
        case Test::any_of:
        case Test::none_of: add_matches(step.arguments, found); break;
        case Test::has:
            for (const SelectorChain& chain : step.arguments) add_holders(chain, found);
    }
    keep_if([&](std::size_t at) { return found[at] != (step.test == Test::none_of); });
}

SelectorIndex::Set SelectorIndex::at_position(const SelectorStep& step) const {
    Set found(entries_.size());
    std::map<std::pair<std::size_t, myhtml_tag_id_t>, long> counts;
    for (std::size_t turn = 1; turn < entries_.size(); ++turn) {
        const std::size_t at = step.from_end ? entries_.size() - turn : turn;
        const Entry& entry = entries_[at];
        const long beyond = ++counts[{entry.parent, step.of_type ? entry.node->tag_id : 0}] - step.offset;
        found[at] = step.stride == 0 ? beyond == 0 : beyond % step.stride == 0 && beyond / step.stride >= 0;
    }
    return found;
}

SelectorIndex::Set SelectorIndex::follow(Relation relation, const Set& from) const {
    Set reached(entries_.size());
    for (std::size_t at = 1; at < entries_.size(); ++at) {
        const std::size_t source = goes_down(relation) ? entries_[at].parent : entries_[at].previous;
        reached[at] = from[source] || (repeats(relation) && reached[source]);
    }
    return reached;
}

SelectorIndex::Set SelectorIndex::follow_back(Relation relation, const Set& from) const {
    Set reached(entries_.size());
    for (std::size_t at = entries_.size() - 1; at > 0; --at) {
        if (from[at] || (repeats(relation) && reached[at]))
            reached[goes_down(relation) ? entries_[at].parent : entries_[at].previous] = true;
    }
    return reached;
}

}  // namespace weirline::stages
