#include "lineage.hpp"

#include <algorithm>

namespace weirline::engine {

Origin origin_of(const Lineage& lineage) {
    Origin origin;
    const Lineage* node = &lineage;
    for (; node->parent != nullptr; node = node->parent) {
        if (!node->joined) origin.path.push_back(node->ordinal);
    }
    std::ranges::reverse(origin.path);
    origin.source = node->source;
    origin.item = node->ordinal;
    return origin;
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
    if (node->parent == nullptr) {
        ItemOutcome outcome = ItemOutcome::pending;
        if (node->error) {
            outcome = ItemOutcome::failed;
            ++counts_.failed;
        } else if (!node->abandoned) {
            outcome = ItemOutcome::ok;
            ++counts_.ok;
        }
        if (node->tells_source)
            newly_settled_.push_back({node->source, {node->ordinal, outcome, std::move(node->error)}});
        node->error.reset();
        return;
    }
    const std::unique_ptr<Error> error = std::move(node->error);
    const auto pass_up = [&](Lineage* parent) {
        if (error && !parent->error) parent->error = std::make_unique<Error>(*error);
        parent->abandoned = parent->abandoned || node->abandoned;
        release(parent);
    };
    pass_up(node->parent);
    if (const auto joined = std::move(node->joined)) std::ranges::for_each(*joined, pass_up);
}

}  // namespace weirline::engine
