#include "dataflow.hpp"

#include <weirline/suggest.hpp>

#include <ranges>

namespace weirline::engine {

RunContext::RunContext(Plan& plan)
    : runtime(plan.options.runtime.value_or(Runtime::shared())),
      threads(Threads::of(runtime)),
      clock(plan.options.clock),
      policy(plan.options.policy),
      cores(core_count(plan.options)),
      lifecycle(plan.options),
      stages(wire_stages(plan, [this](std::size_t stage) { dispatcher.notify(stage); })),
      dispatcher(stages, cores, threads, *this),
      memory(
          plan.options.memory, stages.size(), [this](std::size_t stage) { dispatcher.notify(stage); },
          [this] { return now(); }),
      acks(std::make_shared<AckTracker>([this](const Ack& ack) {
          if (ack.group) return runners[ack.group->gather]->complete(ack.group);
          if (!ack.tracked) return stages[ack.source]->work->settled(ack.settlement);
          ack.tracked->settle(ack.settlement.outcome == ItemOutcome::failed, ack.settlement.complete);
      })) {}

RunContext::~RunContext() = default;

Dataflow::Freeze::Freeze(const Dataflow& flow) : flow_(flow) {
    for (const auto& runner : flow_.runners) runner->lock();
}

Dataflow::Freeze::~Freeze() {
    for (const auto& runner : flow_.runners) runner->unlock();
}

Dataflow::Dataflow(Plan& plan) : RunContext(plan), ending_alarm_(threads.timers, [this] { catch_up(); }) {
    runners.reserve(stages.size());
    for (const auto& stage : stages) {
        if (stage->is_source())
            stage->anchor = &acks->add_source(stage->index, stage->plan.wants_settled,
                                              !stage->is_above_items && !stage->plan.wiring.begins_items);
        for (const Stage* consumer : stage->consumers) memory.connect(stage->index, consumer->index);
        if (stage->is_batch()) memory.note_batches(stage->index);
        // For the jitter of retries, which is the same in every run on a manual clock.
        const std::uint64_t seed =
            clock || stage->limits.empty() ? 1 : static_cast<std::uint64_t>(now().time_since_epoch().count());
        runners.push_back(std::make_unique<StageRunner>(*stage, *this, seed));
    }
}

void Dataflow::begin() {
    const TimePoint time = now();
    for (const auto& runner : runners) runner->begin(time);
    began_ = time;
    lifecycle.begin(time);
    if (!clock && lifecycle.next_due() != TimePoint::max()) ending_alarm_.set(lifecycle.next_due());
}

// Consumers first, so that a stage is ready for whatever reaches it.
void Dataflow::start() {
    for (const auto& runner : runners | std::views::reverse) {
        runner->start(!runner->stage().plan.wiring.follows_items);
    }
    dispatcher.end_activity();
}

void Dataflow::shut_down() {
    gate->close();
    ending_alarm_.cancel();
    for (const auto& runner : runners) runner->cancel_alarm();
    dispatcher.shut_down();
}

void Dataflow::stop() {
    const Dispatcher::Activity stopping(dispatcher);
    lifecycle.stop(now());
    for (const auto& runner : runners) {
        if (runner->stage().is_source()) runner->stop_source();
    }
    if (!clock) ending_alarm_.set(lifecycle.next_due());
}

// An inlet ends by itself, once it is closed and empty.
void Dataflow::drain() {
    const Dispatcher::Activity draining(dispatcher);
    for (const auto& runner : runners) {
        const Stage& stage = runner->stage();
        if (stage.is_source() && !stage.plan.wiring.port && runner->stop_source()) lifecycle.interrupt();
    }
}

void Dataflow::cancel() {
    const Dispatcher::Activity cancelling(dispatcher);
    lifecycle.cancel();
    cancel_all();
}

void Dataflow::fail(Error error) {
    const Dispatcher::Activity failing(dispatcher);
    lifecycle.fail(std::move(error));
    cancel_all();
}

// Calls under way are paid for, so they finish, and so does what is below them. Nothing above starts another.
void Dataflow::stop_for_quota(const Stage& stage, std::string limit) {
    const Dispatcher::Activity stopping(dispatcher);
    lifecycle.spend(std::move(limit));
    std::vector<bool> is_above(stages.size());
    is_above[stage.index] = true;
    for (const auto& runner : runners | std::views::reverse) {
        const Stage& one = runner->stage();
        if (one.is_source()) runner->stop_source();
        if (!is_above[one.index] || one.is_source()) continue;
        runner->give_up_calls();
        for (const Stage* producer : one.producers) is_above[producer->index] = true;
    }
}

void Dataflow::close() {
    lifecycle.close();
    cancel_all();
}

void Dataflow::end_items() {
    acks->end_items();
    cancel_stages([](const Stage& stage) { return stage.is_above_items; });
}

// The failures that have already happened are still delivered.
void Dataflow::cancel_all() {
    cancel_stages([](const Stage& stage) { return !stage.takes_failures(); });
    lifecycle.cancellation().request_stop();
}

// All at once, so that no stage takes another's cancellation for room, or for the end of its input.
void Dataflow::cancel_stages(const std::function<bool(const Stage&)>& which) {
    {
        const Freeze freeze(*this);
        for (const auto& runner : runners) {
            if (which(runner->stage())) runner->mark_cancelled();
        }
    }
    for (const auto& runner : runners) {
        if (which(runner->stage())) runner->catch_up();
    }
}

void Dataflow::catch_up() {
    const Dispatcher::Activity catching_up(dispatcher);
    if (lifecycle.note_time(now())) cancel_all();
    for (const auto& runner : runners) runner->catch_up();
}

bool Dataflow::on_watch() {
    bool looks_again = false;
    for (const auto& runner : runners) looks_again = runner->rescue_slow_turns() || looks_again;
    if (!clock) return looks_again;
    catch_up();
    const Freeze freeze(*this);
    return looks_again || std::ranges::any_of(runners, &StageRunner::is_running);
}

void Dataflow::on_refused_thread(std::size_t stage, const std::string& why) {
    fail(stages[stage]->blame(
        {"threads", "cannot start a thread (" + why + "); lower its concurrency", Severity::fatal}));
}

bool Dataflow::on_idle() {
    std::function<void()> way_on;
    {
        const Freeze freeze(*this);
        if (!dispatcher.is_idle()) return false;
        way_on = find_way_on();
        if (!way_on) return false;
        dispatcher.take_activity();
    }
    way_on();
    return true;
}

// Nothing runs, and no wake-up is on its way. Empty if the run has ended, or has good reason to wait.
std::function<void()> Dataflow::find_way_on() {
    if (is_finished()) {
        dispatcher.finish();
        return nullptr;
    }
    const auto any_stage = [this](auto holds) { return std::ranges::any_of(runners, holds); };
    if (any_stage(&StageRunner::has_missed_wake_up))
        return give_up(
            {"internal", "a bug in weirline: a stage has work, and nothing has woken it", Severity::fatal});
    if (!runners.front()->is_started() &&
        std::ranges::all_of(runners | std::views::drop(1), &StageRunner::is_idle))
        return [this] { runners.front()->start(true); };

    std::pair<const Slot*, StageRunner::Need> neediest{};
    StageRunner* borrower = nullptr;
    TimePoint next_due = TimePoint::max();
    for (const auto& runner : runners) {
        next_due = std::min(next_due, runner->next_due());
        if (!memory.is_strained()) continue;
        if (const auto paused = runner->neediest_paused(); paused.second > neediest.second) {
            neediest = paused;
            borrower = runner.get();
        }
    }
    // Timers would only give up on a breaker that waits for a paused call. The deadline and the grace would
    // end a stall, but neither mend nor explain it.
    if ((next_due != TimePoint::max() && neediest.second != StageRunner::Need::verdict) ||
        any_stage(&StageRunner::awaits_outside)) {
        if (!clock) return nullptr;
        next_due = std::min(next_due, lifecycle.next_due());
        if (next_due == TimePoint::max()) return nullptr;
        for (const auto& runner : runners) runner->sample(next_due);
        clock->advance(std::max(Duration(), next_due - clock->now()));
        return [this] { catch_up(); };
    }
    // Paused calls hold the permits that the rest of the run needs. Aborting one could repeat a request.
    if (borrower != nullptr) return [borrower, slot = neediest.first] { borrower->lend_memory(slot); };
    // This run has no call under way, so whoever holds the permit is outside it.
    if (any_stage(&StageRunner::is_in_line) && !any_stage(&StageRunner::holds_permit)) return nullptr;
    return give_up(stall_error());
}

std::function<void()> Dataflow::give_up(Error error) {
    // Cancelling gives every slot a last turn, so this would be a bug in the engine.
    if (lifecycle.is_cancelled()) std::terminate();
    return [this, error = std::move(error)] { fail(error); };
}

bool Dataflow::is_deadlocked() const {
    const Freeze freeze(*this);
    std::size_t live = 0;
    for (const auto& runner : runners) live += runner->live_calls();
    const bool awaits_other_run = std::ranges::any_of(runners, &StageRunner::is_in_line) &&
                                  std::ranges::none_of(runners, &StageRunner::holds_permit);
    return !awaits_other_run && std::cmp_less_equal(live, waiting_bodies_.load());
}

void Dataflow::demand_readers() {
    for (const auto& runner : runners) {
        if (std::unique_lock lock(*runner); !runner->awaits_reader()) continue;
        fail({"deadlock",
              "run() waits for a reader of the outlet " + in_quotes(runner->stage().plan.name) +
                  ", and its reader waits for run(); use start()",
              Severity::fatal});
    }
}

Error Dataflow::stall_error() const {
    std::string description = "the run has stalled";
    const char* separator = ": ";
    for (const auto& runner : runners) {
        if (runner->is_finished() || runner->stage().takes_failures()) continue;
        description += std::exchange(separator, "; ") + in_quotes(runner->stage().plan.name) + " waits for " +
                       runner->describe_wait();
    }
    return {"stall", description, Severity::fatal};
}

ItemCounts Dataflow::counts() const {
    ItemCounts counts = acks->counts();
    for (const auto& runner : runners) {
        const LineageNode* const anchor = runner->stage().anchor;
        if (anchor != nullptr && anchor->is_item) counts.read += runner->tally().in;
    }
    // An item may end a moment before the turn that has read it is counted.
    counts.read = std::max(counts.read, counts.ok + counts.failed + counts.skipped);
    counts.pending = counts.read - counts.ok - counts.failed - counts.skipped;
    return counts;
}

std::string Dataflow::describe_leaks() const {
    for (const auto& runner : runners) {
        if (runner->has_leaked())
            return "stage " + in_quotes(runner->stage().plan.name) +
                   " still holds credit, a slot or a permit";
    }
    if (!memory.is_unused()) return "memory is still held";
    return !acks->has_receipts() && counts().pending != acks->counts().pending ? "an item was never settled"
                                                                               : "";
}

}  // namespace weirline::engine
