#include "dataflow.hpp"

#include <weirline/detail/workers.hpp>

#include <algorithm>

namespace weirline::engine {
namespace {

// Failures travel on a bounded edge to a blocking sink like any other item. So a slow handler holds
// the run back instead of piling failures up, and an item settles only once its failure is handled.
StagePlan failure_sink(Plan& plan) {
    StagePlan sink{.name = "failures",
                   .role = Role::sink,
                   .execution = Execution::blocking,
                   .make_work = std::move(plan.make_failure_work)};
    if (!sink.make_work) {
        sink.make_work = detail::stateless_work([handle = plan.options.on_failure](Call& call) {
            if (handle) handle(call.input().as<Failure>());
            return Step::done;
        });
    }
    return sink;
}

}  // namespace

Dataflow::Dataflow(Plan plan, std::size_t cores, CallServices& services)
    : options_(plan.options), cores_(cores), services_(services), timers_(plan.options.clock) {
    for (StagePlan& stage : plan.stages) {
        stage.options.ordered = stage.options.ordered || options_.ordered;
        add_stage(std::move(stage));
    }
    add_stage(failure_sink(plan));
    Stage& failures = *stages_.back();
    for (const auto& stage : stages_) {
        if (stage.get() == &failures) break;
        stage->failures = &failures;
        failures.producers.push_back(stage.get());
        if (stage->is_source()) {
            Slot& slot = occupy_slot(*stage);
            slot.phase = Slot::Phase::ready;
            stage->ready.push_back(&slot);
        }
    }
    grace_timer_.on_due = [this] { cancel_stages(); };
}

void Dataflow::add_stage(StagePlan plan) {
    auto stage = std::make_unique<Stage>(std::move(plan), stages_.size());
    for (const auto& earlier : stages_) {
        if (std::ranges::count(stage->plan.from, earlier->plan.name) == 0) continue;
        stage->producers.push_back(earlier.get());
        earlier->consumers.push_back(stage.get());
        earlier->routes = earlier->consumers.size() > 1;
    }
    stage->tally.name = stage->plan.name;
    stage->tally.kind = stage->plan.kind;
    set_concurrency(*stage, concurrency_of(stage->plan, cores_));
    stages_.push_back(std::move(stage));
}

void Dataflow::set_concurrency(Stage& stage, std::size_t calls) const {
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
        discard(slot.inputs[index]);
    }
    slot.claimed = 0;
    slot.retired = 0;
    slot.gathered_bytes = 0;
    slot.phase = Slot::Phase::idle;
    slot.stage.idle.push_back(&slot);
    --slot.stage.occupied;
}

void Dataflow::discard(Item& item) {
    lineages_.abandon(item.lineage);
    errands_.discarded.push_back(std::move(item.value));
}

void Dataflow::advance() {
    // Room travels upstream and the end of input downstream, so one pass each way reaches everything.
    for (auto stage = stages_.rbegin(); stage != stages_.rend(); ++stage) unblock(**stage);
    for (const auto& stage : stages_) {
        stage->input_ended = std::ranges::all_of(stage->producers, &Stage::finished);
        stage->finished = stage->input_ended && stage->input.empty() && stage->occupied == 0;
    }
}

void Dataflow::wake(Slot& slot) {
    if (slot.phase == Slot::Phase::running) slot.woken = true;
    if (slot.phase != Slot::Phase::waiting && slot.phase != Slot::Phase::gathering) return;
    if (slot.phase == Slot::Phase::gathering) slot.stage.gathering = nullptr;
    timers_.disarm(slot.wake_timer);
    stop_clock(slot);
    slot.phase = Slot::Phase::ready;
    flush(slot, false);
}

void Dataflow::interrupt(Slot& slot, Interrupt reason) {
    if (slot.phase == Slot::Phase::idle || slot.phase == Slot::Phase::draining) return;
    if (reason > slot.interrupt.load()) slot.interrupt.store(reason, std::memory_order_release);
    errands_.tokens.push_back(slot.stop);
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
    if (std::exchange(ending_.interrupted, true)) return;
    for (const auto& stage : stages_) {
        if (stage->is_source()) interrupt(*stage->slots.front(), Interrupt::stop);
    }
    timers_.arm(grace_timer_, timers_.now() + options_.grace);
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
    for (const auto& slot : stage.slots) interrupt(*slot, Interrupt::cancel);
}

Errands Dataflow::take_errands() {
    errands_.settled = std::exchange(lineages_.newly_settled(), {});
    return std::exchange(errands_, {});
}

Report Dataflow::report() const {
    Report report;
    report.items = lineages_.counts();
    for (const auto& stage : stages_) {
        if (stage->failures == nullptr) break;
        StageReport& row = report.stages.emplace_back(stage->tally);
        if (!stage->is_source()) row.buffer = stage->input.report();
        row.warnings = stage->notes.warnings();
        row.counts = stage->notes.counts();
    }
    report.error = ending_.error;
    if (report.error) {
        report.status = Status::failed;
    } else if (ending_.interrupted) {
        report.status = Status::interrupted;
    } else if (report.items.failed > 0) {
        report.status = Status::partial;
    }
    return report;
}

}  // namespace weirline::engine
