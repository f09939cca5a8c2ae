#include "refusals.hpp"

#include <algorithm>

namespace weirline::state {

void Refusals::note(Ownership& all, const Output& output, const Refusal& refusal) {
    Database& database = all.database;
    const std::optional<Position> position =
        !output.has_documents() ? refusal.owner
                                : database.number("SELECT item FROM parts WHERE number = ?2 AND output = ?1",
                                                  {output.number(), refusal.owner});
    std::optional<ItemRow> row = find_item(database, position.value_or(0));
    if (!row) return;  // A later change has removed it.

    Error error = refusal.error;
    error.message = all.settings.secrets->hide(std::move(error.message));
    ++count_;
    items_ += all.failures.standing(row->position).any ? 0 : 1;
    ++groups_.try_emplace({output.stage(), error.kind}, FailureGroup{error}).first->second.count;
    // No item under way has a negative holder.
    constexpr std::int64_t holder = -1;
    all.failures.add({.at = {.stage = output.stage()}, .error = std::move(error), .record = refusal.record},
                     Cause::permanent, holder);
    all.failures.attach(holder, row->position);

    row->records.reset();
    if (refusal.keeps_old) {
        // What a retry gives has to take the place of the old records, and of no others.
        if (database.number("SELECT count(*) FROM parts WHERE item = ? AND output = ? AND kind = 0",
                            {row->position, output.number()}) > 1) {
            row->run_again();
        } else {
            database.run("INSERT OR IGNORE INTO pending VALUES (?, ?, 1)", {row->position, output.number()});
        }
    }
    save_item(database, *row);
}

void Refusals::add_to(Report& report) const {
    for (const auto& [place, group] : groups_) {
        const auto stage = std::ranges::find(report.stages, place.first, &StageReport::name);
        if (stage == report.stages.end()) continue;
        stage->failed += group.count;
        stage->out -= std::min(stage->out, group.count);
        stage->failures.push_back(group);
        if (!stage->first_error) stage->first_error = group.first;
    }
}

}  // namespace weirline::state
