#include "run_state.hpp"

#include "folder.hpp"
#include "pruning.hpp"
#include "quota_file.hpp"
#include "rebuild.hpp"
#include "shape_check.hpp"
#include "since_table.hpp"

#include <weirline/text.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

namespace weirline::state {
namespace {

namespace fs = std::filesystem;

std::string make_temporary_folder() {
    std::string path = fs::temp_directory_path() / "weirline-XXXXXX";
    if (::mkdtemp(path.data()) == nullptr) fail_to("make", path);
    return path;
}

// A message stays in its queue until its turn has come, so it needs no storing.
CommitQueue::Order order_of(const Settings& settings) {
    using Order = CommitQueue::Order;
    if (!settings.is_ordered) return Order::none;
    return settings.acknowledges || settings.is_temporary() ? Order::within_run : Order::across_runs;
}

}  // namespace

RunState::Parts::Parts(const Settings& settings, StateStore& store, CommitQueue& queue,
                       std::deque<Output>& outputs, std::int64_t run, bool is_in_place)
    : failures(store.database()),
      listing(settings, settings.is_temporary() || holds(store.database(), fact::listed)),
      admission(settings, store, listing, queue),
      ownership(settings, store.database(), failures, listing, outputs),
      documents(ownership, run),
      reconciler(ownership, documents),
      coordinator({settings, store, queue, admission, reconciler, outputs}, is_in_place) {}

RunState::RunState(Settings settings)
    : settings_(std::move(settings)), folder_(settings_.folder), queue_(order_of(settings_)) {}

RunState::~RunState() {
    parts_.reset();
    outputs_.clear();
    store_.reset();
    std::error_code ignored;
    if (lock_) fs::remove_all(settings_.is_temporary() ? folder_ : queue_.area()->folder, ignored);
}

void RunState::open(const StageSetup& setup) {
    on_event_ = setup.on_event;
    open_store();
    begin_run();
    const std::int64_t last_run = open_outputs();
    parts_.emplace(settings_, *store_, queue_, outputs_, last_run + (only_adds() ? 0 : 1), is_in_place());
    for (Output& output : outputs_) output.take_applied();
    last_earlier_failure_ = parts_->failures.last_number();
    parts_->coordinator.checkpoint();
    if (is_in_place()) {
        for (Output& output : outputs_)
            output.apply_or_put_off(
                !settings_.acknowledges,
                !settings_.may_never_end && parts_->listing.known_in(output.number()) > 0);
        if (std::ranges::none_of(outputs_, &Output::is_put_off))
            set_holds(*store_->lock(), fact::swapping, false);
    }
    protect_state(folder_, Privacy::of(settings_.output_paths));
    is_open_ = true;
    const bool has_live_file =
        settings_.may_never_end && !job_failures_ && !OutputFile::is_direct(settings_.failure_path);
    parts_->coordinator.start(setup.fail_run,
                              [this, has_live_file] { return !has_live_file || refresh_failure_file(); });
}

// Returns false if that is put off, because it would take more than a twentieth of the time.
bool RunState::refresh_failure_file() {
    const TimePoint began = std::chrono::steady_clock::now();
    if (began < next_refresh_) return false;
    const auto database = store_->lock();
    const std::pair now(*database->number("SELECT count(*) FROM failures"), parts_->failures.last_number());
    if (std::exchange(listed_failures_, now) != now) write_failure_file();
    next_refresh_ = began + 20 * (std::chrono::steady_clock::now() - began);
    return true;
}

void RunState::note_refusal(const Output& output, const Refusal& refusal) {
    refusals_.note(parts_->ownership, output, refusal);
    if (on_event_) on_event_({.stage = output.stage(), .error = refusal.error});
}

void RunState::show_failure(const FailedRecord& failed) const {
    if (job_failures_) job_failures_->show(failed);
}

void RunState::open_store() {
    // Beside the failure file, so that it locks out a second retry.
    if (settings_.is_temporary())
        folder_ = only_adds() ? settings_.failure_path + ".retry" : make_temporary_folder();
    lock_ = lock_folder(folder_);
    protect_state(folder_, Privacy::of(settings_.output_paths));
    queue_.area()->folder = fs::path(folder_) / "held";
    fs::remove_all(queue_.area()->folder);
    fs::create_directory(queue_.area()->folder);
    if (settings_.is_temporary()) {
        remove_database(live_database(folder_));
        store_.emplace(folder_, open_database(live_database(folder_), false));
        job_failures_.emplace(settings_);
        return;
    }
    keep_quotas_in(folder_, settings_.limits);
    if ((settings_.purpose == Purpose::fresh || !has_database(current_database(folder_))) &&
        !OutputFile::is_direct(settings_.failure_path))
        set_aside(settings_.failure_path);
    auto [database, is_rebuild] = open_state(folder_, settings_);
    store_.emplace(folder_, std::move(database));
    is_rebuild_ = is_rebuild;
}

void RunState::begin_run() {
    const auto database = store_->lock();
    adopt_shape(*database, settings_);
    // What these stand for is about to run again. A message that failed above the items never will.
    database->run(settings_.lists_input() ? "DELETE FROM failures WHERE item IS NULL"
                                          : "DELETE FROM failures WHERE holder IS NOT NULL");
    if (!settings_.is_partial &&
        database->number("SELECT 1 FROM failures WHERE item IS NOT NULL AND cause != ?",
                         {static_cast<std::int64_t>(Cause::contested)})) {
        throw StageError("state",
                         "the state in " + folder_ +
                             " holds items that the policy \"partial\" has half written; retry them under "
                             "that policy, or start over with --fresh",
                         Severity::fatal);
    }
    for (const std::string_view name : {fact::published, fact::failed}) set_holds(*database, name, false);
    if (settings_.lists_input()) {
        for (const std::string_view name : {fact::ended, fact::listed}) set_holds(*database, name, false);
        SinceTable(*database).forget_unlisted();
    }
    if (!only_adds()) return;
    FailureTable failures(*database);
    job_failures_->read([&](const FailedRecord& failed) { failures.add(failed, Cause::permanent, 0); });
}

// Returns the last of the runs without a state that the outputs have documents from.
std::int64_t RunState::open_outputs() {
    using Mode = Recovery::Mode;
    Database& database = store_->database();
    const bool is_fresh =
        is_rebuild_ || holds(database, fact::swapping) || settings_.purpose == Purpose::fresh;
    const std::string writer =
        settings_.is_temporary()
            ? "none"
            : fmt::format("{:016x}", static_cast<std::uint64_t>(get_fact(database, fact::writer)));
    std::int64_t last_run = 0;
    for (Output& output : outputs_) {
        output.open(*store_, [&](std::optional<std::string> mark) {
            return Recovery{.mode = only_adds()     ? Mode::adding
                                    : is_in_place() ? Mode::in_place
                                                    : Mode::withheld,
                            .mark = std::move(mark),
                            .was_cut_off = holds(database, fact::open),
                            .is_fresh = is_fresh,
                            .is_retry = settings_.purpose == Purpose::retry,
                            .outlasts_run = !settings_.is_temporary(),
                            .scratch_path = fs::path(folder_) / ("sink-" + percent_encode(output.stage())),
                            .notes = output.notes(),
                            .writer = writer,
                            .replaces_unfinished = holds(database, fact::replaces_unfinished),
                            .shard = settings_.shard,
                            .is_below_queue = settings_.acknowledges};
        });
        if (output.has_documents() && output.is_new_to_state() && !is_fresh)
            last_run = std::max(last_run, import_parts(settings_, database, output));
    }
    set_holds(database, fact::open, true);
    return last_run;
}

void RunState::finish() {
    parts_->coordinator.finish();
    if (!parts_->coordinator.is_broken()) return;
    store_->give_up();
    is_closing_ = true;
}

void RunState::close(bool publishes) {
    if (std::exchange(is_closing_, true)) {
        // The state stays as a kill would leave it.
        store_->give_up();
        if (!standing_ && !only_adds()) write_failure_file();
        if (job_failures_ && !only_adds()) job_failures_->conclude(false);
        return;
    }
    // Without a state, even a retry that was stopped publishes what it has done, or it would all be lost.
    const bool stands = publishes || only_adds();
    if (stands) conclude_items();
    if (!stands && settings_.is_temporary()) {
        const auto lock = store_->lock();
        parts_->reconciler.finish();
    }
    parts_->coordinator.checkpoint();
    if (!only_adds()) write_failure_file();
    if (stands && (!is_rebuild_ || swap())) {
        const std::uint64_t refused = refusals_.count();
        publish();
        if (refusals_.count() > refused && !only_adds()) write_failure_file();
    } else if (is_in_place()) {
        parts_->coordinator.compact();
    } else if (settings_.is_temporary()) {
        for (Output& output : outputs_) output.keep_unfinished();
    }
    {
        const auto database = store_->lock();
        set_holds(*database, fact::open, false);
        set_holds(*database, fact::published, has_published_);
        if (has_published_)
            set_holds(*database, fact::whole,
                      holds(*database, fact::whole) || settings_.purpose != Purpose::retry ||
                          holds(*database, fact::ended));
        if (has_published_) set_holds(*database, fact::swapping, false);
        parts_->failures.remove_unused_bodies();
    }
    parts_->coordinator.checkpoint();
    if (only_adds()) write_failure_file();
    if (job_failures_) job_failures_->conclude(has_published_);
    for (Output& output : outputs_)
        output.sink().close(!settings_.is_temporary() && output.has_waiting_entries());
    count_mended();
    protect_state(folder_, Privacy::of(settings_.output_paths));
}

void RunState::conclude_items() {
    const auto database = store_->lock();
    parts_->reconciler.finish();
    if (settings_.lists_input()) {
        PruneOutcome outcome = prune(parts_->ownership, parts_->documents);
        for (const RunEvent& notice : outcome.notices) {
            notices_.push_back(notice.stage + (notice.stage.empty() ? "" : ": ") + notice.message);
            if (on_event_) on_event_(notice);
        }
        is_held_off_ = outcome.is_held_off;
        has_pruned_ = outcome.has_pruned;
        set_holds(*database, fact::held_off, is_held_off_);
        set_holds(*database, fact::listed, parts_->listing.is_complete());
        if (parts_->listing.has_missed_nothing()) SinceTable(*database).mark_listed();
    }
    for (const Output& output : outputs_) {
        const std::int64_t freed = output.has_documents() && !output.shares_documents()
                                       ? parts_->documents.rerun_for_freed_names(output)
                                       : 0;
        if (freed == 0) continue;
        notices_.push_back(
            fmt::format("{}: {} of the items had lost a name that is free now, so the next run writes them",
                        output.stage(), freed));
        is_held_off_ = true;
    }
    if (settings_.purpose != Purpose::retry && (settings_.acknowledges || parts_->listing.is_complete()))
        parts_->admission.seal(*database);
}

bool RunState::swap() {
    double at_most = Pruning().at_most;
    for (bool is_first = true; const Output& output : outputs_) {
        if (output.prune().is_on)
            at_most = std::exchange(is_first, false) ? output.prune().at_most
                                                     : std::min(at_most, output.prune().at_most);
    }
    if (const std::string obstacle = obstacle_to_swap(store_->database(), folder_, settings_, at_most);
        !obstacle.empty()) {
        notices_.push_back("the old outputs stand, and what --fresh has built waits, because " + obstacle);
        is_held_off_ = true;
        return false;
    }
    try {
        for (const Output& output : outputs_) output.rehearse();
    } catch (const StageError&) {
        fail_rebuild();
        throw;
    }
    swap_states(store_->database(), folder_);
    return true;
}

void RunState::fail_rebuild() {
    const auto database = store_->lock();
    set_holds(*database, fact::failed, true);
    database->commit();
    has_failed_rebuild_ = true;
}

// What may have to wait or may fail goes first, and what only renames a file goes last.
void RunState::publish() {
    parts_->coordinator.apply_batches();
    parts_->coordinator.compact();
    for (const Output& output : outputs_) {
        output.sink().publish();
        if (output.durable_sink() != nullptr && output.prune().is_on && has_pruned_)
            output.durable_sink()->prune();
    }
    has_published_ = true;
}

void RunState::write_failure_file() {
    Database& database = store_->database();
    if (job_failures_) {
        standing_ = list_failures(database, settings_,
                                  [this](const FailedRecord& failed) { job_failures_->add(failed); });
        return job_failures_->replace();
    }
    FailureWriter file(settings_.failure_path, Privacy::of(settings_.output_paths));
    standing_ = list_failures(database, settings_, [&](const FailedRecord& failed) { file.add(failed); });
    file.replace();
    file.remove();
}

void RunState::count_mended() {
    const NumberSet& failed = parts_->admission.counted_as_failed();
    for (Position position = 0; position < failed.bound(); ++position)
        mended_ += failed.contains(position) && !parts_->failures.standing(position).any ? 1 : 0;
}

void RunState::amend(Report& report) noexcept try {
    ItemCounts& items = report.items;
    const auto take = [](std::uint64_t& from, std::uint64_t wanted) {
        const std::uint64_t taken = std::min(from, wanted);
        from -= taken;
        return taken;
    };
    items.read -=
        take(items.skipped, parts_->admission.counted_twice()) + take(items.ok, miscounted_failures_);
    const bool has_none = standing_ && standing_->count == 0 && report.published;
    items.ok += take(items.failed, has_none ? items.failed : mended_);
    items.failed += take(items.ok, refusals_.items());
    refusals_.add_to(report);
    if (standing_) {
        report.standing_failures = standing_->count;
        report.standing_causes = standing_->causes;
    }
    if (report.status == Status::ok || report.status == Status::partial)
        report.status =
            items.failed > 0 || report.standing_failures > 0U || is_held_off_ ? Status::partial : Status::ok;
    report.published = report.published && has_published_;
    report.notices = notices_;
    report.changes = has_published_ || is_in_place() ? parts_->ownership.changes() : ItemChanges();
    if (const auto& [first, last] = parts_->admission.done_between();
        report.published && items.read > 0 && items.skipped == items.read && report.changes->removed == 0 &&
        first <= last) {
        using Time = std::chrono::system_clock::time_point;
        report.done_between = {Time(std::chrono::milliseconds(first)), Time(std::chrono::milliseconds(last))};
    }
    if (!is_rebuild_ || has_published_ || report.status != Status::failed) return;
    if (!has_failed_rebuild_) fail_rebuild();
    report.has_failed_rebuild = true;
    report.notices.emplace_back(
        "the --fresh build has failed, and the old outputs stand; give --fresh again once it is mended");
} catch (const std::exception&) {
    return;  // The state was closed by an error, so the rebuild counts as cut off, and the next run goes on.
}

std::shared_ptr<RunState> RunStateSource::get() {
    const std::lock_guard lock(mutex_);
    std::shared_ptr<RunState> state = state_.lock();
    // A second run of the plan gets its own, which the folder's lock refuses.
    if (!state || state->is_open()) state_ = state = std::make_shared<RunState>(settings_);
    return state;
}

}  // namespace weirline::state
