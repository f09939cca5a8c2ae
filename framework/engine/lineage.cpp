#include "lineage.hpp"

#include <algorithm>

namespace weirline::engine {

namespace {

bool mixes_items(const Lineage& joining) {
    const Origin first = origin_of(*joining.parent);
    return first.provenance.tracked && std::ranges::any_of(*joining.joined, [&](const Lineage* other) {
               const Origin origin = origin_of(*other);
               return origin.provenance.mixed || origin.provenance.tracked != first.provenance.tracked;
           });
}

}  // namespace

Origin origin_of(const Lineage& lineage) {
    Origin origin;
    const Lineage* node = &lineage;
    for (; node->parent != nullptr && !node->tracked; node = node->parent) {
        if (!node->joined) origin.path.push_back(node->ordinal);
        origin.provenance.mixed = origin.provenance.mixed || (node->joined && mixes_items(*node));
    }
    std::ranges::reverse(origin.path);
    origin.item = node->ordinal;
    origin.provenance.tracked = node->tracked;
    while (node->parent != nullptr) node = node->parent;
    origin.source = node->source;
    return origin;
}

Lineage* Lineages::track(Lineage* node, std::shared_ptr<TrackedItem> item) {
    node->ordinal = item->number;
    node->is_item = item->counts;
    counts_.read += item->counts ? 1 : 0;
    node->tracked = std::move(item);
    return node;
}

void Lineages::count_failure(const Lineage& node) {
    for (const Lineage* above = &node; above != nullptr; above = above->parent) {
        if (above->tracked && above->tracked->is_part) return;
        if (above->is_item) {
            has_new_failure_ = true;
            return;
        }
    }
    has_new_failure_ = true;
    count_earlier(true);
}

Lineage* Lineages::join(std::vector<Lineage*> parents) {
    Lineage* node = make(parents.front(), 0);
    parents.erase(parents.begin());
    node->joined = std::make_unique<std::vector<Lineage*>>(std::move(parents));
    return node;
}

ItemCounts Lineages::counts() const {
    ItemCounts counts = counts_;
    counts.pending = counts.read - counts.ok - counts.failed - counts.skipped;
    return counts;
}

// The recursion is no deeper than the pipeline is long.
void Lineages::retire(Lineage* node) {
    free_.push_back(node);
    const ItemOutcome outcome = node->error       ? ItemOutcome::failed
                                : node->abandoned ? ItemOutcome::pending
                                                  : ItemOutcome::ok;
    if (node->is_item && outcome != ItemOutcome::pending) ++(node->error ? counts_.failed : counts_.ok);
    if (node->tracked) [[unlikely]]
        newly_settled_.push_back({0, {node->ordinal, outcome}, std::move(node->tracked), !node->abandoned});
    if (node->parent == nullptr) {
        // It was cancelled before it came to be an item.
        if (outcome == ItemOutcome::pending && !node->is_item && !node->has_items && wants_items_)
            ++counts_.read;
        if (node->tells_source)
            newly_settled_.push_back(
                {node->source, {node->ordinal, outcome, std::move(node->error), !node->abandoned}});
        node->error.reset();
        return;
    }
    const std::unique_ptr<Error> error = std::move(node->error);
    const auto pass_up = [&](Lineage* parent) {
        if (error && !parent->error) parent->error = std::make_unique<Error>(*error);
        parent->abandoned = parent->abandoned || node->abandoned;
        parent->has_items = parent->has_items || node->is_item || node->has_items;
        release(parent);
    };
    pass_up(node->parent);
    if (const auto joined = std::move(node->joined)) std::ranges::for_each(*joined, pass_up);
}

}  // namespace weirline::engine
