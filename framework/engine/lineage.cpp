#include "lineage.hpp"

#include "spares.hpp"

#include <algorithm>

namespace weirline::engine {
namespace {

struct FreeStorage {
    void operator()(void* storage) const { ::operator delete(storage); }
};
using NodeStorage = std::unique_ptr<void, FreeStorage>;
using SpareNodes = Spares<NodeStorage, 512>;

bool mixes_items(const LineageNode& batch) {
    const Origin first = origin_of(batch.place);
    return first.provenance.tracked && std::ranges::any_of(batch.joined, [&](const Lineage& other) {
               const Origin origin = origin_of(other);
               return origin.provenance.mixed || origin.provenance.tracked != first.provenance.tracked;
           });
}

}  // namespace

void* LineageNode::operator new(std::size_t bytes) {
    void* const spare = SpareNodes::take().release();
    return spare != nullptr ? spare : ::operator new(bytes);
}

void LineageNode::operator delete(void* node) { SpareNodes::keep(NodeStorage(node)); }

Origin origin_of(Lineage lineage) {
    Origin origin;
    for (; !lineage.parent->is_anchor(); lineage = lineage.parent->place) {
        if (origin.provenance.tracked) continue;
        const LineageNode& node = *lineage.parent;
        if (lineage.ordinal != Lineage::itself) origin.path.push_back(lineage.ordinal);
        origin.provenance.tracked = node.tracked;
        origin.provenance.is_joined = origin.provenance.is_joined || !node.joined.empty();
        origin.provenance.mixed = origin.provenance.mixed || (!node.joined.empty() && mixes_items(node));
    }
    std::ranges::reverse(origin.path);
    origin.item = origin.provenance.tracked ? origin.provenance.tracked->number : lineage.ordinal;
    origin.source = lineage.parent->source;
    return origin;
}

}  // namespace weirline::engine
