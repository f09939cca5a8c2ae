#include "rebuild.hpp"

#include "folder.hpp"
#include "pruning.hpp"
#include "shape_check.hpp"

#include <weirline/detail/state_summary.hpp>

#include <fmt/format.h>

namespace weirline::state {
namespace {

// --fresh is also the way out of a state that is broken, or from a newer weirline.
std::optional<Database> read_if_possible(const std::string& path) try {
    return has_database(path) ? std::optional(read_database(path)) : std::nullopt;
} catch (const StageError&) {
    return std::nullopt;
}

// False also if a crash has left its file behind after the swap.
bool has_rebuild(const std::string& folder) {
    auto rebuilt = read_if_possible(rebuild_database(folder));
    auto live = rebuilt ? read_if_possible(live_database(folder)) : std::nullopt;
    return rebuilt && !(live && get_fact(*live, fact::writer) == get_fact(*rebuilt, fact::writer));
}

bool goes_on_with_rebuild(const std::string& folder, const Settings& settings) {
    bool is_given_up = !has_rebuild(folder);
    if (!is_given_up) {
        Database rebuilt = read_database(rebuild_database(folder));
        auto live = read_if_possible(live_database(folder));
        if (!live || !fits_shape(*live, settings)) return true;
        if (!fits_shape(rebuilt, settings)) return false;
        is_given_up = holds(rebuilt, fact::failed) && settings.purpose != Purpose::retry;
    }
    if (is_given_up) remove_database(rebuild_database(folder));
    return !is_given_up;
}

void refuse_losing_messages(const std::string& folder, const Settings& settings) {
    if (const auto old = summarise_state(folder); old && old->was_open && !old->failed_records.empty()) {
        throw StageError(
            "state",
            "the state in " + folder +
                " holds failed messages that are nowhere else; run once without --fresh, which lists "
                "them in " +
                settings.failure_path,
            Severity::fatal);
    }
}

Database start_rebuild(const std::string& folder, const Settings& settings) {
    if (settings.acknowledges) refuse_losing_messages(folder, settings);
    remove_database(rebuild_database(folder));
    auto live = read_if_possible(live_database(folder));
    // A queue has no end, so its outputs are as whole as they will ever be.
    const bool is_unfinished = live && !holds(*live, fact::whole) && !settings.acknowledges;
    live.reset();
    Database database = open_database(rebuild_database(folder));
    set_holds(database, fact::replaces_unfinished, is_unfinished);
    return database;
}

struct Tally {
    std::int64_t items = 0;
    std::int64_t failed = 0;
};

Tally tally_of(Database& database) {
    return {*database.number("SELECT count(*) FROM items WHERE NOT flags & ?", {std::int64_t{ItemRow::left}}),
            *database.number("SELECT count(DISTINCT item) FROM failures")};
}

}  // namespace

std::pair<Database, bool> open_state(const std::string& folder, const Settings& settings) {
    if (settings.purpose != Purpose::fresh) {
        const bool rebuilds = goes_on_with_rebuild(folder, settings);
        return {open_database(rebuilds ? rebuild_database(folder) : live_database(folder)), rebuilds};
    }
    Database database = start_rebuild(folder, settings);
    if (settings.swaps_at_start) swap_states(database, folder);
    return {std::move(database), !settings.swaps_at_start};
}

std::string obstacle_to_swap(Database& rebuilt, const std::string& folder, const Settings& settings,
                             double at_most) {
    if (!holds(rebuilt, fact::ended))
        return R"(it has not read all of its input; "weirline run" goes on with it)";
    if (settings.forces) return {};
    auto live = read_if_possible(live_database(folder));
    const Tally before = live ? tally_of(*live) : Tally();
    const Tally now = tally_of(rebuilt);
    const std::int64_t good_before = before.items - before.failed;
    const std::int64_t unlisted = holds(rebuilt, fact::listed) ? 0 : before.items - now.items;
    const std::int64_t lost =
        std::max<std::int64_t>(now.failed - before.failed, 0) + std::max<std::int64_t>(unlisted, 0);
    const bool has_nothing = !holds(rebuilt, fact::has_output) && (good_before > 0 || now.failed > 0);
    if (!has_nothing && (good_before == 0 || !is_too_many(lost, good_before, at_most))) return {};
    if (has_nothing && now.failed == 0)
        return "it has made no record, and would empty the outputs; check the input, or run with --force";
    return fmt::format(
        R"({} of its items have failed or were not listed, where the old outputs have {}; mend them with "weirline retry" or "weirline run", or run with --force)",
        std::max(lost, now.failed), good_before);
}

void swap_states(Database& database, const std::string& folder) {
    database.begin();
    set_holds(database, fact::swapping, true);
    database.commit();
    const std::string path = live_database(folder);
    if (!read_if_possible(path)) remove_database(path);
    Database live(path);
    live.script("PRAGMA synchronous = FULL; PRAGMA journal_mode = WAL");
    live.copy_from(database);
    sync_folder_of(path);
    database = std::move(live);
    remove_database(rebuild_database(folder));
}

std::string current_database(const std::string& folder) {
    return has_rebuild(folder) ? rebuild_database(folder) : live_database(folder);
}

}  // namespace weirline::state
