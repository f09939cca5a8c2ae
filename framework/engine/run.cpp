#include "reporter.hpp"

#include <weirline/detail/plan_checks.hpp>
#include <weirline/detail/port.hpp>
#include <weirline/detail/run.hpp>

#include <algorithm>
#include <system_error>

namespace weirline {
namespace {

using engine::Dataflow;
using engine::Stage;

Plan validated(Plan plan) {
    std::string message;
    for (const PlanProblem& problem : find_problems(plan)) {
        message += (message.empty() ? "" : "; ") + problem.message;
    }
    if (!message.empty()) throw std::invalid_argument(message);
    return plan;
}

// A partial run that achieved nothing must not replace an earlier output with an empty one.
bool achieved_nothing(const Report& report, const Dataflow& flow) {
    const bool reached_sink = std::ranges::any_of(flow.stages(), [](const auto& stage) {
        return stage->plan.role == Role::sink && stage->failures != nullptr && stage->tally.out > 0;
    });
    // The failures of earlier runs have been judged already.
    return flow.has_new_failure() && report.items.ok + report.items.skipped == 0 && !reached_sink;
}

}  // namespace

// The life of a run, step by step, on the thread that drives it.
class Run::Driver {
public:
    Driver(const Plan& plan, std::size_t cores)
        : scheduler(plan, cores),
          reporter_(scheduler, !plan.options.clock),
          policy_(plan.options.policy),
          may_achieve_nothing_(plan.wiring.may_achieve_nothing) {
        each_port([](detail::Port& port) { port.attach(); });
    }
    Driver(const Driver&) = delete;
    ~Driver() {
        if (detached_) return;
        Report abandoned;
        abandoned.status = Status::interrupted;
        detach(abandoned);
    }

    Report drive() {
        if (driven_.exchange(true)) throw std::logic_error("a run can be driven only once");
        if (start_threads() && open()) scheduler.run_stages();
        finish();
        const bool published = judge() && publish();
        if (!published && !scheduler.inspect([](const Dataflow& flow) { return flow.ending().closed; }))
            each_open_stage([](StageWork& work) { work.keep_pending(); });
        if (!published) each_open_stage([](StageWork& work) { work.withhold(); });
        scheduler.shut_down();

        Report report = snapshot();
        report.published = published;
        // A stop or a deadline that came while the outputs were being published came too late.
        if (published && report.status != Status::failed) {
            report.status = report.items.failed > 0 ? Status::partial : Status::ok;
        }
        for (const Stage* stage : opened_) stage->work->amend(report);
        for (const auto& stage : scheduler.stages()) stage->work.reset();
        detach(report);
        return report;
    }

    Report snapshot() {
        Report report = reporter_.report();
        report.seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - began_).count();
        for (const auto& stage : scheduler.stages()) {
            if (const auto& port = stage->plan.wiring.port)
                port->describe(report.items,
                               *std::ranges::find(report.stages, stage->plan.name, &StageReport::name));
        }
        return report;
    }

    Stage& stage(std::string_view name) const {
        for (const auto& stage : scheduler.stages()) {
            if (stage->plan.name == name && stage->failures != nullptr) return *stage;
        }
        throw std::invalid_argument("no stage is named " + in_quotes(name));
    }

    template <class Action>
    void each_port(Action action) const {
        for (const auto& stage : scheduler.stages()) {
            if (stage->plan.wiring.port) action(*stage->plan.wiring.port);
        }
    }

    engine::Scheduler scheduler;

private:
    void detach(const Report& report) {
        detached_ = true;
        each_port([&](detail::Port& port) { port.detach(report); });
    }

    bool start_threads() {
        try {
            scheduler.start_threads();
            return true;
        } catch (const std::system_error& refusal) {
            const std::string message = std::string("cannot start a thread: ") + refusal.what();
            scheduler.update([&](Dataflow& flow) { flow.fail({"threads", message, Severity::fatal}); });
            return false;
        }
    }

    template <class Action>
    bool attempt(const Stage& stage, Action action) {
        try {
            action();
            return true;
        } catch (...) {
            scheduler.update([&](Dataflow& flow) {
                // A wait that the deadline or a signal has ended is no failure of its own.
                Error error = current_error();
                if (error.kind != "stopped" || !flow.is_cancelled())
                    flow.fail(engine::blame(stage, std::move(error)));
            });
            return false;
        }
    }

    template <class Action>
    void each_open_stage(Action action) {
        for (Stage* stage : opened_) attempt(*stage, [&] { action(*stage->work); });
    }

    bool open() {
        std::vector<Stage*> order;
        for (const auto& stage : scheduler.stages()) order.push_back(stage.get());
        std::ranges::stable_sort(order, {}, [](const Stage* stage) { return stage->plan.role; });
        return std::ranges::all_of(order, [this](Stage* stage) {
            return attempt(*stage, [&] {
                const std::size_t cap =
                    scheduler.inspect([&](const Dataflow&) { return Dataflow::highest_cap(*stage); });
                for (const Limit& limit : stage->plan.options.limits) {
                    if (limit.options().sharing) limit.options().sharing->open(scheduler.cancellation());
                }
                stage->work = stage->plan.make_work();
                const auto fail_run = [this, stage](Error error) {
                    scheduler.update(
                        [&](Dataflow& flow) { flow.fail(engine::blame(*stage, std::move(error))); });
                };
                stage->work->open({stage->notes, cap, scheduler.cancellation(), fail_run});
                opened_.push_back(stage);
            });
        });
    }

    void finish() {
        // The sink of failures may keep the run's state, so it finishes once every item has settled.
        const StageWork* const last = scheduler.stages().back()->work.get();
        each_open_stage([last](StageWork& work) {
            if (&work != last) work.finish();
        });
        scheduler.await_receipts();
        each_open_stage([last](StageWork& work) {
            if (&work == last) work.finish();
        });
        for (Stage* stage : opened_) {
            for (const auto& slot : stage->slots) slot->turn.reset();
        }
    }

    // Says whether the outputs stand.
    bool judge() {
        bool stand = false;
        scheduler.update([&](Dataflow& flow) {
            if (const std::string leak = flow.finished() ? flow.describe_leaks() : ""; !leak.empty()) {
                flow.fail({"internal", "a bug in weirline: " + leak, Severity::fatal});
            }
            const engine::Ending& ending = flow.ending();
            if (ending.error || ending.deadline || ending.interrupted || ending.closed) return;
            const Report report = flow.report();
            if (!may_achieve_nothing_ && achieved_nothing(report, flow)) {
                flow.fail({"all_failed", "every item failed", Severity::fatal});
            } else if (policy_ == FailurePolicy::all_or_nothing && report.items.failed > 0) {
                flow.fail({"all_or_nothing",
                           std::to_string(report.items.failed) + " of " + std::to_string(report.items.read) +
                               " items failed, and the policy is all-or-nothing",
                           Severity::fatal});
            } else {
                stand = true;
            }
        });
        return stand;
    }

    bool publish() {
        std::vector<Stage*> order = opened_;
        std::ranges::stable_partition(order,
                                      [](const Stage* stage) { return stage->plan.wiring.publishes_first; });
        return std::ranges::all_of(
            order, [this](Stage* stage) { return attempt(*stage, [&] { stage->work->publish(); }); });
    }

    engine::Reporter reporter_;
    const FailurePolicy policy_;
    const bool may_achieve_nothing_;
    bool detached_ = false;
    const TimePoint began_ = std::chrono::steady_clock::now();
    std::atomic<bool> driven_{false};
    std::vector<Stage*> opened_;
};

std::size_t core_count(const RunOptions& options) {
    return options.threads > 0 ? options.threads : engine::FlowGraph::available_threads();
}

Run::Run(Plan plan) {
    const std::size_t cores = core_count(plan.options);
    driver_ = std::make_unique<Driver>(validated(std::move(plan)), cores);
}

Run::~Run() = default;

Report Run::drive(const std::stop_token& cancel) {
    const std::stop_callback on_cancel(cancel, [this] { this->cancel(); });
    return driver_->drive();
}

void Run::stop() {
    driver_->scheduler.update([](Dataflow& flow) { flow.stop(); });
}

void Run::drain() {
    driver_->each_port([](detail::Port& port) { port.drain(); });
    driver_->scheduler.update([](Dataflow& flow) { flow.drain(); });
}

void Run::cancel() {
    driver_->scheduler.update([](Dataflow& flow) { flow.cancel(); });
}

void Run::set_concurrency(std::string_view stage, std::size_t calls) {
    Stage& target = driver_->stage(stage);
    if (calls == 0 || (target.is_source() && calls > 1)) {
        throw std::invalid_argument("a concurrency is at least 1, and exactly 1 for a source");
    }
    driver_->scheduler.update([&](Dataflow& flow) { flow.set_concurrency(target, calls); });
}

void Run::set_buffer(std::string_view stage, Buffer buffer) {
    Stage& target = driver_->stage(stage);
    if (buffer.items == 0 || buffer.bytes.count == 0) throw std::invalid_argument("a buffer is at least 1");
    driver_->scheduler.update([&](Dataflow&) { target.input.resize(buffer); });
    if (target.plan.wiring.port) target.plan.wiring.port->resize(buffer);
}

void Run::set_rate(std::string_view stage, Rate rate) {
    const Stage& target = driver_->stage(stage);
    if (!target.plan.options.rate)
        throw std::invalid_argument("stage " + in_quotes(stage) + " has no rate to turn; build it with one");
    target.guard->own_limit().set_rate(rate);
}

Report Run::snapshot() const { return driver_->snapshot(); }

}  // namespace weirline
