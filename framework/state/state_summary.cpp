#include "failure_table.hpp"
#include "folder.hpp"
#include "rebuild.hpp"

#include <weirline/detail/state_summary.hpp>

namespace weirline {

std::optional<StateSummary> summarise_state(const std::string& folder) {
    const std::string path = state::current_database(folder);
    if (!state::has_database(path)) return std::nullopt;
    Database database = state::read_database(path);
    StateSummary summary{.is_in_use = state::is_locked(folder)};
    summary.was_open = state::holds(database, state::fact::open);
    summary.was_cut_off = summary.was_open && !summary.is_in_use;
    summary.was_published = state::holds(database, state::fact::published);
    summary.is_prune_held = state::holds(database, state::fact::held_off);
    summary.is_rebuilding = path != state::live_database(folder);
    const auto contested = static_cast<std::int64_t>(state::Cause::contested);
    summary.failed =
        *database.number("SELECT count(DISTINCT item) FROM failures WHERE cause != ?", {contested});
    summary.done = *database.number("SELECT count(*) FROM items") - summary.failed;
    for (auto rows = database.query("SELECT stage, count(*) FROM failures WHERE cause != ? GROUP BY stage",
                                    {contested});
         rows.next();)
        summary.failed_records.emplace(rows.bytes(0), rows.number(1));
    summary.has_transient_failures = database
                                         .number("SELECT 1 FROM failures WHERE cause = ?",
                                                 {static_cast<std::int64_t>(state::Cause::transient)})
                                         .has_value();
    return summary;
}

}  // namespace weirline
