#include "pruning.hpp"

#include <weirline/suggest.hpp>

#include <fmt/format.h>

#include <algorithm>

namespace weirline::state {
namespace {

std::string items(std::uint64_t count) { return fmt::format("{} item{}", count, count == 1 ? "" : "s"); }

class Pruner {
public:
    Pruner(Ownership& ownership, Documents& documents) : all_(ownership), documents_(documents) {
        for (const Output& output : all_.outputs) {
            pruning_ |= output.prune().is_on ? output.bit() : 0;
            pruning_stores_ |= output.prune().is_on && !output.is_log() ? output.bit() : 0;
        }
    }

    PruneOutcome run() {
        const bool is_complete = all_.listing.is_complete();
        if (is_complete) note_left();
        if (pruning_ == 0) return {};
        find_gone();
        std::uint64_t unowned = 0;
        each_candidate([&](const ItemRow& row) {
            unowned += row.has(ItemRow::unowned) && row.holds == 0 && !row.has(ItemRow::rerun) ? 1 : 0;
            for (const Output& output : all_.outputs)
                counts_.at(output.number()) += (row.holds & pruning_ & output.bit()) != 0 ? 1 : 0;
        });
        for (const Output& output : all_.outputs) check(output, is_complete);
        outcome_.has_pruned = is_complete && !outcome_.is_held_off;
        each_candidate([this](const ItemRow& row) {
            const bool was_removed = gone_.contains(row.position) && (row.holds & pruning_) == 0;
            if (outcome_.has_pruned || was_removed) remove(row);
        });
        for (const Output& output : all_.outputs) {
            if (const std::uint64_t count = counts_.at(output.number()); count > 0 && outcome_.has_pruned)
                notice(output.stage(), "pruned " + items(count), count);
        }
        const auto lacks_owners = [](const Output& output) {
            return output.prune().is_on && !output.is_log() && !output.shares_documents();
        };
        if (unowned > 0 && is_complete && std::ranges::any_of(all_.outputs, lacks_owners)) {
            notice("",
                   fmt::format("the records of {} that left the input stay until --fresh, because an earlier "
                               "release wrote them",
                               items(unowned)));
        }
        return outcome_;
    }

private:
    void note_left() const {
        all_.listing.each_absent([this](Position position, bool had_left) {
            if (had_left) return;
            all_.database.run("UPDATE items SET flags = flags | ? WHERE position = ?",
                              {std::int64_t{ItemRow::left}, position});
        });
    }

    // A page that was never stored is a dead link, which stays a failure.
    void find_gone() {
        for (auto rows = all_.database.query(
                 "SELECT item FROM failures JOIN items ON item = position WHERE cause = ? AND (holds & ? OR "
                 "flags & ?)",
                 {static_cast<std::int64_t>(Cause::gone), static_cast<std::int64_t>(pruning_stores_),
                  std::int64_t{pruning_stores_ == 0 ? 0U : ItemRow::gone}});
             rows.next();) {
            const Position position = rows.number(0);
            const bool is_alone =
                all_.database.number("SELECT count(*) FROM failures WHERE item = ?", {position}) == 1;
            if (is_alone && all_.listing.is_present(position) &&
                !all_.database.number("SELECT 1 FROM members WHERE item = ?", {position}))
                gone_.insert(position);
        }
    }

    void each_candidate(const std::function<void(const ItemRow&)>& visit) {
        const auto look_at = [&](Position position, bool /*had_left*/) {
            if (const auto row = find_item(all_.database, position); row && !is_spared(*row)) visit(*row);
        };
        all_.listing.each_absent(look_at);
        for (Position position = 0; position < gone_.bound(); ++position) {
            if (gone_.contains(position)) look_at(position, false);
        }
    }

    // The old version of a document stays whole while the new one has a failure that may pass.
    bool is_spared(const ItemRow& row) {
        bool is_spared = false;
        for (const Output& output : all_.outputs) {
            if (!output.has_documents() || (row.holds & pruning_ & output.bit()) == 0) continue;
            all_.each_part("output = ?1 AND item = ?2", output, row.position, [&](const Part& part) {
                is_spared = is_spared || documents_.awaits_mending(output, part.document, row.position);
            });
        }
        return is_spared;
    }

    void check(const Output& output, bool is_complete) {
        const std::uint64_t count = counts_.at(output.number());
        const std::uint64_t known = all_.listing.known_in(output.number());
        if (count > 0 && !is_complete) {
            hold_off(output, fmt::format("nothing is pruned, because {}. This run did not see {} of {}",
                                         all_.listing.obstacle(), count, items(known)));
        } else if (!all_.settings.forces && is_too_many(count, known, output.prune().at_most)) {
            hold_off(output,
                     fmt::format("nothing is pruned, because {} of {} would go, which is more than {:g}%. If "
                                 "that is right, "
                                 "run again with --force",
                                 count, items(known), 100 * output.prune().at_most));
        }
    }

    void notice(const std::string& stage, std::string message, std::uint64_t pruned = 0) {
        outcome_.notices.push_back({RunEvent::Kind::prune, stage, std::move(message), std::nullopt, pruned});
    }

    void hold_off(const Output& output, std::string why) {
        notice(output.stage(), std::move(why));
        outcome_.is_held_off = true;
    }

    void remove(ItemRow row) {
        const bool loses_records = (row.holds & pruning_) != 0;
        if (loses_records) all_.count(row.position, &ItemChanges::removed);
        for (Output& output : all_.outputs) {
            if (output.prune().is_on) all_.remove_records(output, row);
        }
        if (gone_.contains(row.position)) {
            // It is still listed, so each run asks whether it is back.
            all_.failures.remove_of(row.position);
            for (const Output& output : all_.outputs) all_.drop_pending(output, row.position);
            row.flags |= ItemRow::gone;
            row.run_again();
            return save_item(all_.database, row);
        }
        // Records of format 1 stay in a file, so their item must not run again if it comes back.
        const bool has_nothing =
            row.holds == 0 && (!row.has(ItemRow::unowned) || pruning_ != pruning_stores_);
        if (loses_records || has_nothing || all_.failures.standing(row.position).any ||
            all_.database.number("SELECT 1 FROM pending WHERE item = ?", {row.position}))
            all_.retire(row);
    }

    Ownership& all_;
    Documents& documents_;
    OutputSet pruning_ = 0;
    OutputSet pruning_stores_ = 0;  // Without the DurableSinks, which prune by themselves.
    NumberSet gone_;
    std::array<std::uint64_t, 64> counts_{};
    PruneOutcome outcome_;
};

}  // namespace

PruneOutcome prune(Ownership& ownership, Documents& documents) { return Pruner(ownership, documents).run(); }

}  // namespace weirline::state
