#include "checkpoint_coordinator.hpp"

#include <algorithm>

namespace weirline::state {
namespace {

using Clock = std::chrono::steady_clock;

constexpr Duration checkpoint_interval = std::chrono::milliseconds(500);
constexpr Duration longest_sleep = std::chrono::hours(1);
constexpr Duration hurry_interval = std::chrono::milliseconds(5);
// A run that never ends rewrites its files at most this often, and for at most this share of its time.
constexpr Duration compaction_interval = std::chrono::seconds(5);
constexpr int compactions_in_idle_time = 20;

}  // namespace

void CheckpointCoordinator::start(std::function<void(Error)> fail_run,
                                  std::function<bool()> after_checkpoint) {
    after_checkpoint_ = std::move(after_checkpoint);
    fail_run_ = std::move(fail_run);
    thread_ = std::thread([this] {
        try {
            work();
        } catch (...) {
            is_broken_ = true;
            fail_run_(current_error());
            receipts_.clear();
        }
    });
}

void CheckpointCoordinator::finish() {
    parts_.queue.close();
    if (thread_.joinable()) thread_.join();
}

void CheckpointCoordinator::work() {
    const auto note_change = [this] {
        if (next_checkpoint_ == TimePoint::max()) next_checkpoint_ = Clock::now() + checkpoint_interval;
    };
    const auto next_look = [this] {
        return std::min({next_checkpoint_,
                         Clock::now() + (receipts_.empty() ? longest_sleep : hurry_interval),
                         has_removals_to_compact() ? next_compaction_ : TimePoint::max()});
    };
    next_compaction_ = Clock::now() + compaction_interval;
    for (CommitQueue::Items items; parts_.queue.take(items, next_look());) {
        for (const auto& item : items) {
            note_change();
            write(*item, item->is_in_turn);
            if (Clock::now() >= next_checkpoint_) checkpoint_and_apply();
        }
        if (parts_.queue.has_early()) note_change();
        for (Output& output : parts_.outputs) {
            const auto lock = parts_.store.lock();
            output.flush();
        }
        if (Clock::now() >= next_checkpoint_ ||
            (!receipts_.empty() && *parts_.settings.checkpoint_wanted > 0))
            checkpoint_and_apply();
        if (const TimePoint now = Clock::now(); has_removals_to_compact() && now >= next_compaction_) {
            checkpoint_and_apply();
            compact();
            next_compaction_ =
                Clock::now() + std::max(compaction_interval, compactions_in_idle_time * (Clock::now() - now));
        }
    }
    checkpoint_and_apply();
}

bool CheckpointCoordinator::has_removals_to_compact() const {
    return parts_.settings.may_never_end && is_in_place_ &&
           std::ranges::any_of(parts_.outputs, &Output::may_compact);
}

void CheckpointCoordinator::write(KeptItem& item, bool is_in_turn) {
    {
        const auto lock = parts_.store.lock();
        parts_.reconciler.settle(item, is_in_turn);
    }
    item.entries.clear();
    // A cancelled item is not acknowledged, so its source delivers it again.
    if (item.receipt && (item.complete || item.row.position == 0))
        receipts_.push_back(std::move(*item.receipt));
    item.receipt.reset();
}

void CheckpointCoordinator::checkpoint_and_apply() {
    // What has settled ahead of its turn is stored, so that a kill does not repeat it.
    for (const auto& item : parts_.queue.take_early()) write(*item, false);
    checkpoint();
    for (Output& output : parts_.outputs) {
        try {
            if (is_in_place_ && !output.is_put_off()) output.apply();
        } catch (...) {
            // Its batches are safe in the state, so what is under way can still be kept.
            if (const Error error = current_error(); error.kind != "stopped") fail_run_(error);
        }
    }
    for (Receipt& receipt : std::exchange(receipts_, {})) receipt.confirm();
    if (!after_checkpoint_()) next_checkpoint_ = Clock::now() + checkpoint_interval;
}

void CheckpointCoordinator::checkpoint() {
    next_checkpoint_ = TimePoint::max();
    for (Output& output : parts_.outputs) {
        const auto lock = parts_.store.lock();
        output.end_batch();
    }
    for (Output& output : parts_.outputs) output.sync();
    {
        const auto database = parts_.store.lock();
        for (Output& output : parts_.outputs) output.save();
        parts_.admission.save_counters(*database);
        database->commit();
    }
    for (const Output& output : parts_.outputs) output.sink().committed();
}

void CheckpointCoordinator::apply_batches() {
    for (Output& output : parts_.outputs) output.apply();
}

void CheckpointCoordinator::compact() {
    if (std::ranges::none_of(parts_.outputs, &Output::may_compact)) return;
    for (Output& output : parts_.outputs) {
        if (output.may_compact()) output.compact();
    }
    checkpoint();
}

}  // namespace weirline::state
