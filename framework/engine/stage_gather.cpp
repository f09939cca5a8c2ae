// A stage that gathers. Parts never enter its edge: each is added to its group as it arrives, and the edge
// gets the complete groups.
//
// The pool counts a group's bytes, but as no stage's. Otherwise they would deny the overdraft to the very
// call that has to complete the group.

#include "stage_runner.hpp"

#include <weirline/suggest.hpp>

namespace weirline::engine {

Group* Group::around(Lineage lineage, std::vector<std::uint64_t>* path) {
    for (; !lineage.parent->is_anchor(); lineage = lineage.parent->place) {
        if (path != nullptr && lineage.ordinal != Lineage::itself)
            path->insert(path->begin(), lineage.ordinal);
        if (lineage.parent->group != nullptr) return lineage.parent->group;
    }
    return nullptr;
}

void Group::fail(Error why, bool had_parts) {
    if (has_failed.exchange(true)) return;
    gathered.error = std::move(why);
    gathered.had_parts = had_parts;
}

void Group::join() {
    std::ranges::stable_sort(parts, {}, &Part::path);
    if (!has_failed) {
        gathered.parts.reserve(parts.size());
        for (Part& part : parts) gathered.parts.push_back(std::move(part.value));
    }
    parts.clear();
}

void StageRunner::absorb(Block& parts, Effects& effects) {
    const Bytes most{run_.memory.report().budget / 2};
    for (Item& part : parts) {
        std::vector<std::uint64_t> path;
        Group* const group = Group::around(part.lineage, &path);
        if (group == nullptr || group->gather != stage_.index) {
            abort_run(stage_.blame({"gather",
                                    "a failure that is older than this stage was sent back in below " +
                                        in_quotes(stage_.plan.gathers) + "; dismiss it, or start afresh",
                                    Severity::fatal}),
                      effects);
            abandon({&part, 1}, effects);
            continue;
        }
        const std::size_t bytes = part.bytes + sizeof(Group::Part);
        if (group->bytes + bytes > most.count) {
            group->fail({"too_large", "its parts take more than " + to_string(most) +
                                          ", which is half of the run's memory"},
                        true);
        }
        if (group->has_failed) {
            effects.discarded.push_back(std::move(part.value));
        } else {
            group->parts.push_back({std::move(path), std::move(part.value)});
            group->bytes += bytes;
            effects.memory.held += static_cast<std::int64_t>(bytes);
        }
        if (part.label) end_label(part, effects);
        run_.acks->release(std::exchange(part.lineage, {}), false, effects.acks);
    }
    parts.drop_front(parts.size());
}

void StageRunner::complete(std::shared_ptr<Group> group) {
    group->join();
    update([&](Effects&) { groups_->add(std::move(group)); });
}

void StageRunner::queue_complete_groups(Effects& effects) {
    while (const Group* const next = groups_->next(is_cancelled_)) {
        const bool is_wanted = !is_cancelled_ && !next->is_abandoned;
        if (is_wanted && !edge_.admits(next->bytes)) return;
        const std::shared_ptr<Group> group = groups_->take();
        effects.memory.held -= static_cast<std::int64_t>(group->bytes);
        Item whole{Value::of(std::move(group->gathered)), group->place, group->bytes,
                   std::move(group->label)};
        if (!is_wanted || whole.is_cancelled()) {
            abandon({&whole, 1}, effects);
            continue;
        }
        Block one;
        one.push_back(std::move(whole));
        edge_.push(one, 1, true);
        has_looked_ = false;
    }
}

}  // namespace weirline::engine
