#pragma once

#include <weirline/call.hpp>
#include <weirline/known_items.hpp>
#include <weirline/options.hpp>
#include <weirline/report.hpp>

#include <cstdint>
#include <memory>
#include <stop_token>

namespace weirline {

// The code of one slot. Its steps never overlap, though they may run on different threads, so it can
// keep state without a lock. An exception from a step fails the input; from a source, the run.
class Worker {
public:
    virtual ~Worker() = default;

    virtual Step step(Call& call) = 0;
    // The call under way will get no further step: it threw, timed out or was cancelled.
    virtual void abandon() noexcept {}
    // Asked after a transient error, and after abandon() if there was one: is another attempt harmless?
    virtual bool may_repeat() const noexcept { return true; }
    // No further step follows at once. A sink that gathers writes for a live reader sends them now.
    virtual void pause(Call& /*call*/) {}
};

enum class ItemOutcome { ok, failed, pending };

// Nothing made from one of a source's items is under way any more.
struct Settlement {
    std::uint64_t item = 0;  // Which of the source's items, from 0.
    ItemOutcome outcome = ItemOutcome::ok;
    std::shared_ptr<const Error> error{};  // One of its failures.
    bool complete = true;  // Nothing made from it was cancelled, not even the handling of a failure.
};

struct StageSetup {
    Notes& notes;
    std::size_t concurrency;    // The cap at the start of the run, or the most for an automatic one.
    std::stop_token cancelled;  // The whole run's token.
    // For a thread of the stage's own, until finish() returns.
    std::function<void(Error)> fail_run;
    std::function<void(const RunEvent&)> on_event{};  // May be empty.
};

// What a stage's slots share during one run. open(), finish() and then publish() or withhold() are
// called in that order on the thread that drives the run, and may block. An exception fails the run.
class StageWork {
public:
    virtual ~StageWork() = default;

    // For a stage that has called StageDraft::fetch_items(), if the run tracks items. It comes before open().
    virtual void know_items(const std::shared_ptr<KnownItems>& /*items*/) {}
    // Sources are opened first, so that a missing input is found before any output is touched.
    virtual void open(const StageSetup& /*setup*/) {}
    // Called once for each slot, from any thread.
    virtual std::unique_ptr<Worker> make_worker() = 0;
    // For a source whose plan asks for it, from any thread.
    virtual void settled(const Settlement& /*settlement*/) noexcept {}
    // The last call has ended, however the run went.
    virtual void finish() {}
    // Every stage has finished, and the run's outputs stand.
    virtual void publish() {}
    // For a source whose input cannot be read again: the run has ended early, so whatever has not settled
    // must be saved. It comes before withhold(), and not if the run ended because its reader had gone.
    virtual void keep_pending() {}
    // The run failed or was stopped.
    virtual void withhold() {}
    // Last of all: adds to the report what the engine cannot know.
    virtual void amend(Report& /*report*/) const noexcept {}
};

using WorkFactory = std::function<std::unique_ptr<StageWork>()>;

}  // namespace weirline
