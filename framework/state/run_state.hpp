#pragma once

#include "checkpoint_coordinator.hpp"
#include "failure_file.hpp"
#include "refusals.hpp"
#include "standing_failures.hpp"

namespace weirline::state {

// The state during one run, which all its stages share. It opens the parts, and ends the run.
class RunState {
public:
    // These exist once it is open. Each says when it needs the store's lock.
    struct Parts {
        Parts(const Settings& settings, StateStore& store, CommitQueue& queue, std::deque<Output>& outputs,
              std::int64_t run, bool is_in_place);

        FailureTable failures;
        Listing listing;
        Admission admission;
        Ownership ownership;
        Documents documents;
        Reconciler reconciler;
        CheckpointCoordinator coordinator;
    };

    explicit RunState(Settings settings);
    RunState(const RunState&) = delete;
    ~RunState();

    // These follow the run's steps, on the thread that drives it.
    Output& add_output(Output::Setup setup) { return outputs_.emplace_back(std::move(setup)); }
    void open(const StageSetup& setup);
    void finish();
    // Says whether the outputs stand. It is called again, with false, if it throws.
    void close(bool publishes);
    void amend(Report& report) noexcept;

    bool is_open() const { return is_open_; }
    const Settings& settings() const { return settings_; }
    StateStore& store() { return *store_; }
    CommitQueue& queue() { return queue_; }
    Parts& parts() { return *parts_; }
    std::deque<Output>& outputs() { return outputs_; }
    // The failures up to this number are from earlier runs.
    std::int64_t last_earlier_failure() const { return last_earlier_failure_; }
    // Needs the store's lock.
    void note_refusal(const Output& output, const Refusal& refusal);
    // See JobFailures::show().
    void show_failure(const FailedRecord& failed) const;
    // For a failure that the engine has counted, though it is of an item that is counted already.
    void note_miscounted_failure() { ++miscounted_failures_; }

private:
    // A retry without a state makes one for itself from the failure file.
    bool only_adds() const { return settings_.is_temporary() && settings_.purpose == Purpose::retry; }
    bool is_in_place() const { return settings_.is_partial && !settings_.is_temporary() && !is_rebuild_; }
    void open_store();
    void begin_run();
    std::int64_t open_outputs();
    void conclude_items();
    bool swap();
    void fail_rebuild();
    void publish();
    void write_failure_file();
    bool refresh_failure_file();
    void count_mended();

    const Settings settings_;
    std::string folder_;
    FileDescriptor lock_;
    std::optional<StateStore> store_;
    std::deque<Output> outputs_;
    CommitQueue queue_;
    std::optional<Parts> parts_;
    std::optional<JobFailures> job_failures_;

    std::atomic<bool> is_open_{false};
    bool is_rebuild_ = false;
    bool has_failed_rebuild_ = false;
    bool is_closing_ = false;
    bool has_published_ = false;
    bool has_pruned_ = false;
    bool is_held_off_ = false;  // Something that the outputs need waits for the user, or for another run.
    std::int64_t last_earlier_failure_ = 0;
    std::atomic<std::uint64_t> miscounted_failures_{0};
    std::uint64_t mended_ = 0;
    std::optional<FailureListing> standing_;
    std::vector<std::string> notices_;
    Refusals refusals_;
    std::function<void(const RunEvent&)> on_event_;
    // In a run that never ends: the count and the last number of those in the failure file.
    std::pair<std::int64_t, std::int64_t> listed_failures_{};
    TimePoint next_refresh_{};
};

// Gives the stages of one run the same RunState.
class RunStateSource {
public:
    explicit RunStateSource(Settings settings) : settings_(std::move(settings)) {}
    std::shared_ptr<RunState> get();

private:
    const Settings settings_;
    std::mutex mutex_;
    std::weak_ptr<RunState> state_;
};

}  // namespace weirline::state
