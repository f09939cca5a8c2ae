#include "standing_failures.hpp"

#include "failure_io.hpp"
#include "folder.hpp"
#include "rebuild.hpp"
#include "spill_array.hpp"

#include <algorithm>
#include <filesystem>

namespace weirline::state {
namespace {

constexpr std::size_t most_causes = 64;
constexpr std::size_t dismissed_at_once = 64;

StandingFailures& group_for(std::vector<StandingFailures>& causes, const FailedRecord& failed) {
    const auto group = std::ranges::find_if(causes, [&](const StandingFailures& one) {
        return one.stage == failed.at.stage && one.first.kind == failed.error.kind &&
               one.first.code == failed.error.code;
    });
    if (group != causes.end()) return *group;
    if (causes.size() < most_causes) {
        causes.push_back({.stage = failed.at.stage, .first = failed.error, .is_tried_again = true});
        if (causes.size() == most_causes) causes.back().first = {"other", failed.error.message};
    }
    return causes.back();
}

// Writes the dismissed failures before they are removed, so that a crash can only repeat some.
class Dismisser {
public:
    Dismisser(const Settings& settings, const FailureChoice& choice)
        : choice_(choice),
          privacy_(Privacy::of(settings.output_paths)),
          result_{.path = settings.dismissed_path} {}

    bool take(const FailedRecord& failed) {
        if ((!choice_.stage.empty() && choice_.stage != failed.at.stage) ||
            (!choice_.kind.empty() && choice_.kind != failed.error.kind)) {
            ++result_.standing;
            return false;
        }
        ++result_.dismissed;
        taken_.push_back(failed);
        if (taken_.size() >= dismissed_at_once || failed.record.body) flush();
        return true;
    }

    Dismissal flush() {
        append_failures(result_.path, std::exchange(taken_, {}), privacy_);
        return result_;
    }

private:
    const FailureChoice& choice_;
    const Privacy privacy_;
    Dismissal result_;
    std::vector<FailedRecord> taken_;
};

// An item that waited for a failure to be mended keeps its old records, and they stay whole.
void give_up_waiting(Database& database, Position item, bool may_pass) {
    if (database.number("SELECT 1 FROM failures WHERE item = ?", {item})) return;
    database.run(
        "DELETE FROM pending WHERE item = ?1 AND (SELECT holds FROM items WHERE position = ?1) >> output & 1 "
        "AND replaces "
        "AND (?2 OR output NOT IN (SELECT output FROM held WHERE item = ?1))",
        {item, std::int64_t{may_pass ? 1 : 0}});
    database.run(
        "DELETE FROM held WHERE item = ?1 AND output NOT IN (SELECT output FROM pending WHERE item = ?1)",
        {item});
    database.run("DELETE FROM parts WHERE item = ? AND kind = 2", {item});
    database.run("UPDATE items SET records = NULL WHERE position = ?", {item});
}

void dismiss_in_state(const Settings& settings, Dismisser& dismisser, FailureWriter& file) {
    Database database = open_database(current_database(settings.folder));
    FailureTable failures(database);
    NumberSet had_transient;
    for (auto stored = failures.next(0); stored; stored = failures.next(stored->number)) {
        if (stored->cause == Cause::contested) continue;
        if (!dismisser.take(stored->failed)) {
            file.add(stored->failed);
            continue;
        }
        if (stored->cause == Cause::transient || stored->cause == Cause::uncertain)
            had_transient.insert(stored->item);
        failures.remove(stored->number);
        if (stored->item != 0) give_up_waiting(database, stored->item, had_transient.contains(stored->item));
        if (stored->item == 0 && stored->cause == Cause::permanent) failures.dismiss_for_good(stored->failed);
    }
    dismisser.flush();
    failures.remove_unused_bodies();
    database.commit();
}

}  // namespace

FailureListing list_failures(Database& database, const Settings& settings,
                             const std::function<void(const FailedRecord&)>& write) {
    FailureListing listing;
    FailureTable failures(database);
    for (auto stored = failures.next(0); stored; stored = failures.next(stored->number)) {
        if (stored->cause == Cause::contested) continue;
        write(stored->failed);
        ++listing.count;
        StandingFailures& group = group_for(listing.causes, stored->failed);
        ++group.count;
        const auto row = find_item(database, stored->item);
        group.left_input += row && row->has(ItemRow::left) ? 1 : 0;
        group.is_tried_again =
            group.is_tried_again && stored->cause == Cause::transient && !settings.is_temporary();
    }
    return listing;
}

Dismissal dismiss(const Settings& settings, const FailureChoice& choice) {
    if (!settings.is_partial && !settings.is_temporary()) {
        throw StageError(
            "state",
            R"(only the policy "partial" goes on without the items that fail, so under this one the next run would try them again)");
    }
    Dismisser dismisser(settings, choice);
    FailureWriter file(settings.failure_path, Privacy::of(settings.output_paths));
    FileDescriptor lock;
    if (!settings.is_temporary()) {
        if (!has_database(current_database(settings.folder))) return dismisser.flush();
        lock = lock_folder(settings.folder);
        dismiss_in_state(settings, dismisser, file);
    } else if (!OutputFile::is_direct(settings.failure_path) &&
               std::filesystem::exists(settings.failure_path)) {
        read_failure_file(settings.failure_path, settings.memory, [&](const FailedRecord& failed) {
            const bool is_own = !failed.job || failed.job->outputs == settings.job.outputs;
            if (!is_own || !dismisser.take(failed)) file.add(failed);
        });
    }
    Dismissal dismissal = dismisser.flush();
    file.replace();
    file.remove();
    return dismissal;
}

}  // namespace weirline::state
