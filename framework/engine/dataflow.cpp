#include "dataflow.hpp"

#include <weirline/detail/plan_checks.hpp>
#include <weirline/detail/run.hpp>
#include <weirline/simple_work.hpp>

#include <algorithm>

namespace weirline::engine {
namespace {

// Failures travel on a bounded edge to a blocking sink like any other item. So a slow handler holds
// the run back instead of piling failures up, and an item settles only once its failure is handled.
StagePlan failure_sink(Plan& plan) {
    StagePlan sink{.name = "failures",
                   .role = Role::sink,
                   .execution = Execution::blocking,
                   .make_work = std::move(plan.wiring.make_failure_work)};
    if (!sink.make_work || plan.options.on_failure) {
        sink.make_work = stateless_work([handle = plan.options.on_failure](Call& call) {
            if (handle) handle(call.input().as<Failure>());
            return Step::done;
        });
    }
    return sink;
}

bool gives_nothing(const Stage* stage) {
    return stage->finished || (stage->runs_dry && (stage->is_source() || stage->is_idle()));
}

}  // namespace

Dataflow::Dataflow(Plan plan, std::size_t cores, CallServices& services)
    : options_(plan.options),
      cores_(cores),
      shards_(plan.wiring.shards),
      services_(services),
      timers_(plan.options.clock),
      memory_(options_.memory) {
    tracks_items_ =
        std::ranges::any_of(plan.stages, [](const StagePlan& stage) { return stage.wiring.begins_items; });
    const Guard::Run run{this, [&services] { services.ring(); }, Limit({.name = "hosts"}),
                         timers_.manual() ? 1 : std::random_device()()};
    for (StagePlan& stage : plan.stages) {
        stage.options.ordered = stage.options.ordered || options_.ordered;
        stage.options.priority = std::max(stage.options.priority, options_.priority);
        add_stage(std::move(stage), run);
    }
    mark_stages_above_items();
    add_stage(failure_sink(plan), run);
    Stage& failures = *stages_.back();
    for (const auto& stage : stages_) {
        if (stage.get() == &failures) break;
        stage->failures = &failures;
        failures.producers.push_back(stage.get());
        if (stage->is_source()) {
            Slot& slot = occupy_slot(*stage);
            stage->relay = Relay::from(*stage);
            slot.phase = Slot::Phase::ready;
            if (stage->guard) slot.ticket = stage->guard->ticket_for({}, timers_.now());
            stage->resuming.push_back(&slot);
            stage->awaits_items = stage->plan.wiring.follows_items;
            if (stage->awaits_items) await_settling(*stage, true);
        }
    }
    grace_timer_.on_due = [this] { cancel_stages(); };
    deadline_timer_.on_due = [this] {
        ending_.deadline = !cancelled_ && !ending_.interrupted;
        cancel_stages();
    };
}

void Dataflow::begin() {
    began_ = sampled_until_ = timers_.now();
    if (!options_.deadline) return;
    deadline_ = timers_.now() + std::min(*options_.deadline, forever);
    timers_.arm(deadline_timer_, deadline_);
}

void Dataflow::add_stage(StagePlan plan, const Guard::Run& run) {
    auto stage = std::make_unique<Stage>(std::move(plan), stages_.size());
    if (Guard::is_needed(stage->plan)) stage->guard = std::make_unique<Guard>(stage->plan, run);
    for (const auto& earlier : stages_) {
        const bool takes_reentries = earlier->plan.wiring.reenters && !stage->plan.from.empty();
        if (std::ranges::count(stage->plan.from, earlier->plan.name) == 0 && !takes_reentries) continue;
        stage->producers.push_back(earlier.get());
        earlier->consumers.push_back(stage.get());
        earlier->routes = earlier->consumers.size() > 1 || stage->guard || earlier->plan.size_of ||
                          earlier->plan.wiring.begins_items || (tracks_items_ && stage->plan.from.size() > 1);
    }
    stage->tally.name = stage->plan.name;
    stage->tally.kind = stage->plan.kind;
    const bool adapts = stage->guard && stage->guard->auto_cap;
    set_cap(*stage, adapts ? stage->guard->auto_cap->cap() : concurrency_of(stage->plan, cores_));
    for (const std::string& warning : unbounded_settings(stage->plan)) stage->notes.warn(warning);
    stages_.push_back(std::move(stage));
}

void Dataflow::mark_stages_above_items() {
    for (auto stage = stages_.rbegin(); stage != stages_.rend(); ++stage) {
        (*stage)->is_above_items = std::ranges::any_of((*stage)->consumers, [](const Stage* consumer) {
            return consumer->plan.wiring.begins_items || consumer->is_above_items;
        });
    }
}

void Dataflow::set_concurrency(Stage& stage, std::size_t calls) const {
    if (stage.guard) stage.guard->auto_cap.reset();
    set_cap(stage, calls);
}

void Dataflow::set_cap(Stage& stage, std::size_t calls) const {
    stage.refused = false;
    stage.tally.concurrency.limit = calls;
    stage.cap = stage.plan.execution == Execution::cpu ? std::min(calls, cores_) : calls;
}

Slot& Dataflow::occupy_slot(Stage& stage) {
    if (stage.idle.empty()) {
        Slot& slot = *stage.slots.emplace_back(std::make_unique<Slot>(stage));
        slot.turn = std::make_unique<Turn>(slot, services_);
        slot.wake_timer.on_due = [this, &slot] { wake(slot); };
        slot.timeout_timer.on_due = [this, &slot] { interrupt(slot, Interrupt::timeout); };
        stage.idle.push_back(&slot);
    }
    Slot& slot = *stage.idle.back();
    stage.idle.pop_back();
    ++stage.occupied;
    return slot;
}

void Dataflow::vacate(Slot& slot) {
    // Inputs are left over only when the run is being cancelled.
    for (std::size_t index = slot.retired; index < slot.claimed; ++index) {
        if (index > slot.retired && !slot.stage.is_batch()) slot.stage.input.release(slot.inputs[index]);
        memory_.unshare(slot.stage, slot.inputs[index].sequence);
        discard(slot.inputs[index]);
    }
    slot.claimed = 0;
    slot.retired = 0;
    slot.gathered_bytes = 0;
    slot.phase = Slot::Phase::idle;
    slot.stage.idle.push_back(&slot);
    --slot.stage.occupied;
    slot.stage.refused = false;
    slot.needs_admission = false;
    if (Stage& stage = slot.stage; stage.guard) {
        slot.ticket = {};
        if (stage.occupied == 0 && !stage.has_input() && !stage.has_retries()) stage.guard->is_served = false;
    }
    Memory::recharge(slot);
}

void Dataflow::discard(Item& item) {
    lineages_.abandon(item.lineage);
    errands_.discarded.push_back(std::move(item.value));
}

void Dataflow::discard_inputs(Stage& stage) {
    const auto drop = [&](Item item, bool has_credit) {
        if (has_credit) stage.input.release(item);
        memory_.unshare(stage, item.sequence);
        discard(item);
    };
    while (!stage.input.empty()) {
        Item item;
        stage.input.claim(0, item);
        drop(std::move(item), true);
    }
    if (!stage.guard) return;
    Lobby& lobby = stage.guard->lobby;
    while (lobby.has_new()) drop(lobby.take(lobby.heads().begin()).item, true);
    while (lobby.has_retries()) drop(lobby.take(lobby.retries().begin()).item, false);
}

void Dataflow::advance() {
    if (failed_ > 0 && !cancelled_) judge_failures();
    // Room travels upstream and the end of input downstream, so one pass each way reaches everything.
    for (auto stage = stages_.rbegin(); stage != stages_.rend(); ++stage) unblock(**stage);
    for (const auto& stage : stages_) {
        stage->input_ended = std::ranges::all_of(stage->producers, &Stage::finished);
        stage->finished = stage->input_ended && stage->is_idle();
        if (may_run_dry_ && !stage->is_source())
            stage->runs_dry = std::ranges::all_of(stage->producers, gives_nothing);
    }
    if (Stage& first = *stages_.front(); first.awaits_items) {
        const auto is_idle = [](const auto& stage) { return stage->is_idle(); };
        first.awaits_items = !cancelled_ && !std::all_of(stages_.begin() + 1, stages_.end(), is_idle);
    }
    if (!memory_.survey(stages_)) return;
    std::vector<Slot*> resumed;
    memory_.relieve(stages_, resumed);
    for (Slot* slot : resumed) wake(*slot);
}

void Dataflow::judge_failures() {
    const AbortAbove& most = options_.abort_above;
    const auto abort = [this](const std::string& what) {
        fail({"aborted", what + " failed, which is more than abort_above allows", Severity::fatal});
    };
    if (most.count && failed_ > *most.count)
        return abort(std::to_string(failed_) + (failed_ == 1 ? " record" : " records"));
    for (std::size_t index = 0; most.share && index < stages_.size() && !cancelled_; ++index) {
        const StageReport& tally = stages_[index]->tally;
        if (tally.in < AbortAbove::judged_after ||
            static_cast<double>(tally.failed) <= *most.share * static_cast<double>(tally.in))
            continue;
        abort(std::to_string(tally.failed) + " of the " + std::to_string(tally.in) + " inputs of " +
              in_quotes(tally.name));
    }
}

void Dataflow::wake(Slot& slot) {
    if (slot.phase == Slot::Phase::running) slot.woken = true;
    if (slot.phase != Slot::Phase::waiting && slot.phase != Slot::Phase::gathering) return;
    if (slot.phase == Slot::Phase::gathering) {
        slot.stage.gathering = nullptr;
        slot.needs_admission = true;
    } else {
        --slot.stage.gauges.waiting;
        if (slot.waiting_since != TimePoint::max()) slot.call_took += timers_.now() - slot.waiting_since;
    }
    if (slot.wanted_extra > 0) Memory::unpause(slot);
    timers_.disarm(slot.wake_timer);
    stop_clock(slot);
    slot.phase = Slot::Phase::ready;
    flush(slot, false);
}

void Dataflow::interrupt(Slot& slot, Interrupt reason) {
    if (slot.phase == Slot::Phase::idle || slot.phase == Slot::Phase::draining) return;
    if (reason > slot.interrupt.load()) slot.interrupt.store(reason, std::memory_order_release);
    errands_.tokens.push_back(slot.stop);
    if (slot.phase == Slot::Phase::ready && std::erase(slot.stage.resuming, &slot) > 0)
        slot.stage.ready.push_back(&slot);
    wake(slot);
}

void Dataflow::hold_receipt(Lineage* lineage) {
    Lineages::retain(lineage);
    ++receipts_;
}

void Dataflow::settle_receipt(Stage& stage, Lineage* lineage, bool confirmed) {
    --receipts_;
    if (confirmed) {
        lineages_.release(lineage);
        return;
    }
    lineages_.abandon(lineage);
    if (!cancelled_) fail(blame(stage, {"dropped", "a receipt was destroyed unconfirmed", Severity::fatal}));
}

void Dataflow::stop() {
    ending_.interrupted = true;
    for (const auto& stage : stages_) {
        if (stage->is_source()) stop_source(*stage);
    }
    if (!cancelled_ && !grace_timer_.armed()) timers_.arm(grace_timer_, timers_.now() + options_.grace);
}

// An inlet ends by itself, once it is closed and empty.
void Dataflow::drain() {
    for (const auto& stage : stages_) {
        if (stage->is_source() && !stage->plan.wiring.port) stop_source(*stage);
    }
}

void Dataflow::stop_source(Stage& stage) {
    Slot& slot = *stage.slots.front();
    if (slot.phase == Slot::Phase::idle || slot.phase == Slot::Phase::draining) return;
    ending_.interrupted = true;
    if (stage.plan.drains) {
        errands_.tokens.push_back(slot.stop);
        return wake(slot);
    }
    interrupt(slot, Interrupt::stop);
    if (stage.guard) stage.guard->withdraw(timers_);
}

void Dataflow::cancel() {
    ending_.interrupted = true;
    cancel_stages();
}

void Dataflow::fail(Error error) {
    if (!ending_.error) ending_.error = std::move(error);
    cancel_stages();
}

void Dataflow::cancel_stages() {
    if (std::exchange(cancelled_, true)) return;
    timers_.disarm(grace_timer_);
    errands_.tokens.push_back(cancellation_);
    for (const auto& stage : stages_) {
        // The failures that have already happened are still delivered.
        if (stage->failures != nullptr) cancel_stage(*stage);
    }
}

void Dataflow::cancel_stage(Stage& stage) {
    stage.cancelled = true;
    stage.ready.insert(stage.ready.end(), stage.resuming.begin(), stage.resuming.end());
    stage.resuming.clear();
    stage.memory.paused.clear();
    if (stage.guard) stage.guard->withdraw(timers_);
    for (const auto& slot : stage.slots) interrupt(*slot, Interrupt::cancel);
}

Errands Dataflow::take_errands() {
    errands_.settled = std::exchange(lineages_.newly_settled(), {});
    return std::exchange(errands_, {});
}

}  // namespace weirline::engine
