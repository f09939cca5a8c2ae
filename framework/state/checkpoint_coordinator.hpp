#pragma once

#include "admission.hpp"
#include "reconciler.hpp"

#include <thread>

namespace weirline::state {

// The thread that writes each settled item and takes the checkpoints. A checkpoint syncs the sinks, and then
// commits their marks and batches together with the items.
class CheckpointCoordinator {
public:
    struct Parts {
        const Settings& settings;
        StateStore& store;
        CommitQueue& queue;
        Admission& admission;
        Reconciler& reconciler;
        std::deque<Output>& outputs;
    };

    // With `is_in_place`, each checkpoint's changes reach the outputs at once.
    CheckpointCoordinator(Parts parts, bool is_in_place) : parts_(parts), is_in_place_(is_in_place) {}
    CheckpointCoordinator(const CheckpointCoordinator&) = delete;
    ~CheckpointCoordinator() { finish(); }

    // `after_checkpoint` returns false if it wants another one soon.
    void start(std::function<void(Error)> fail_run, std::function<bool()> after_checkpoint);
    // Writes what has settled, and ends the thread.
    void finish();
    bool is_broken() const { return is_broken_; }

    // These are for before start() and after finish().
    void checkpoint();
    void apply_batches();
    void compact();

private:
    void work();
    void write(KeptItem& item, bool is_in_turn);
    void checkpoint_and_apply();
    bool has_removals_to_compact() const;

    const Parts parts_;
    const bool is_in_place_;
    std::function<void(Error)> fail_run_;
    std::function<bool()> after_checkpoint_;
    std::vector<Receipt> receipts_;  // For the next checkpoint.
    TimePoint next_checkpoint_ = TimePoint::max();
    TimePoint next_compaction_{};
    bool is_broken_ = false;
    std::thread thread_;
};

}  // namespace weirline::state
