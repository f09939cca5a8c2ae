#include "port_link.hpp"
#include "reporter.hpp"

#include <weirline/detail/plan_checks.hpp>
#include <weirline/detail/port.hpp>
#include <weirline/detail/run.hpp>

#include <weirline/suggest.hpp>

#include <algorithm>
#include <system_error>

namespace weirline {
namespace {

using engine::Dataflow;
using engine::Stage;
using engine::StageRunner;

// Whoever waits at a port of a plan that cannot run is told why.
Plan validated(Plan plan) {
    const auto check = [](const Plan& whole) {
        std::string message;
        for (const PlanProblem& problem : find_problems(whole))
            message += (message.empty() ? "" : "; ") + problem.message;
        if (!message.empty()) throw std::invalid_argument(message);
    };
    try {
        if (plan.wiring.compile) plan = std::exchange(plan.wiring.compile, nullptr)(plan);
        check(plan);
    } catch (const std::exception& problem) {
        for (const StagePlan& stage : plan.stages) {
            if (stage.wiring.port) stage.wiring.port->refuse(problem.what());
        }
        throw;
    }
    return plan;
}

// Wakes one sleeper. A call that nobody waits for is kept for the next wait.
class WakeEvent {
public:
    void notify() {
        const std::lock_guard lock(mutex_);
        is_set_ = true;
        changed_.notify_one();
    }
    void wait() {
        std::unique_lock lock(mutex_);
        changed_.wait(lock, [this] { return std::exchange(is_set_, false); });
    }
    // Says whether it was woken.
    bool wait_for(Duration patience) {
        std::unique_lock lock(mutex_);
        return changed_.wait_for(lock, patience, [this] { return std::exchange(is_set_, false); });
    }

private:
    std::mutex mutex_;
    std::condition_variable changed_;
    bool is_set_ = false;
};

}  // namespace

// The life of a run, step by step: open, run the stages, finish, and publish or withhold.
class Run::Driver {
public:
    explicit Driver(Plan plan)
        : flow(plan),
          reporter_(flow, plan.wiring.shards, !plan.wiring.reports_only_trouble),
          may_achieve_nothing_(plan.wiring.may_achieve_nothing) {
        for (const auto& stage : flow.stages) {
            if (const auto& port = stage->plan.wiring.port) port->attach(engine::link_to(flow, stage->index));
        }
    }
    Driver(const Driver&) = delete;
    ~Driver() {
        if (is_started_) flow.threads.drivers.await(this);
        if (detached_) return;
        Report abandoned;
        abandoned.status = Status::interrupted;
        detach(abandoned);
    }

    Report drive() {
        begin([this] { has_work_.notify(); });
        if (open()) {
            // Sleeping here, and not inside TBB, is what makes a waiting run cheap.
            while (!flow.dispatcher.drive()) sleep();
        }
        return conclude();
    }

    // The same, in a body of another run.
    Report drive_within(const engine::Turn& outer) {
        std::vector<Limit> limits;
        for (const auto& stage : flow.stages)
            limits.insert(limits.end(), stage->limits.begin(), stage->limits.end());
        const limits::Nesting nesting(outer.permit, limits);
        for (const auto& runner : flow.runners) runner->nest_in(&nesting);
        const std::stop_callback on_cancel(outer.cancellation(),
                                           [this] { flow.gate->pass([this] { flow.cancel(); }); });
        Report report = drive();
        // Otherwise that body would take half a result for a whole one.
        if (!report.published && outer.cancellation().stop_requested())
            throw StageError("stopped", "the call was stopped");
        return report;
    }

    void start(std::function<void(Report)> on_end) {
        begin([this] {
            flow.threads.submit_driver({this, [this] { drive_once(); }}, flow.dispatcher.priority());
        });
        on_end_ = std::move(on_end);
        is_started_ = true;
        flow.threads.timers.start();
        flow.threads.submit_driver({this, [this] { open() ? drive_once() : end(); }},
                                   flow.dispatcher.priority());
    }

    Report snapshot() {
        Report report = reporter_.report();
        report.seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - began_).count();
        for (const auto& stage : flow.stages) {
            const auto row = std::ranges::find(report.stages, stage->plan.name, &StageReport::name);
            if (stage->plan.wiring.port && row != report.stages.end())
                stage->plan.wiring.port->describe(report.items, *row);
        }
        return report;
    }

    StageRunner& runner(std::string_view name) const {
        for (const auto& runner : flow.runners) {
            if (runner->stage().plan.name == name && !runner->stage().takes_failures()) return *runner;
        }
        throw std::invalid_argument("no stage is named " + in_quotes(name));
    }

    template <class Action>
    void each_port(Action action) const {
        for (const auto& stage : flow.stages) {
            if (stage->plan.wiring.port) action(*stage->plan.wiring.port);
        }
    }

    Dataflow flow;

private:
    void begin(std::function<void()> call_driver) {
        if (driven_.exchange(true)) throw std::logic_error("a run can be driven only once");
        flow.dispatcher.set_driver(std::move(call_driver));
    }

    void sleep() {
        constexpr Duration patience_for_reader = std::chrono::seconds(1);
        bool lacks_reader = false;
        each_port([&](const detail::Port& port) { lacks_reader = lacks_reader || port.lacks_reader(); });
        if (!lacks_reader) return has_work_.wait();
        while (!has_work_.wait_for(patience_for_reader)) flow.demand_readers();
    }

    // `on_end_` may destroy this.
    void end() { std::exchange(on_end_, nullptr)(conclude()); }

    void drive_once() {
        if (flow.dispatcher.drive()) end();
    }

    void detach(const Report& report) {
        detached_ = true;
        each_port([&](detail::Port& port) { port.detach(report); });
    }

    template <class Action>
    bool attempt(const Stage& stage, Action action) {
        try {
            action();
            return true;
        } catch (...) {
            // A wait that the deadline or a signal has ended is no failure of its own.
            Error error = current_error();
            if (error.kind != "stopped" || !flow.lifecycle.is_cancelled())
                flow.fail(stage.blame(std::move(error)));
            return false;
        }
    }

    template <class Action>
    void each_open_stage(Action action) {
        for (const Stage* stage : opened_) attempt(*stage, [&] { action(*stage->work); });
    }

    void open(Stage& stage) {
        const std::stop_token cancelled = flow.lifecycle.cancellation().get_token();
        for (const Limit& limit : stage.plan.options.limits) {
            if (limit.options().sharing) limit.options().sharing->open(cancelled);
        }
        stage.work = stage.plan.make_work();
        const auto fail_run = [this, &stage](Error error) {
            flow.gate->pass([&] { flow.fail(stage.blame(std::move(error))); });
        };
        std::unique_lock lock(*flow.runners[stage.index]);
        const std::size_t cap = lock.mutex()->highest_cap();
        lock.unlock();
        stage.work->open({stage.notes, cap, cancelled, fail_run, stage.on_event});
        opened_.push_back(&stage);
    }

    // Says whether the stages have been started.
    bool open() {
        try {
            flow.threads.timers.start();
        } catch (const std::system_error& refusal) {
            flow.fail({"threads", std::string("cannot start a thread: ") + refusal.what(), Severity::fatal});
            return false;
        }
        flow.begin();
        opened_.reserve(flow.stages.size());
        for (const Role role : {Role::source, Role::inner, Role::sink}) {
            for (const auto& stage : flow.stages) {
                if (stage->plan.role == role && !attempt(*stage, [&] { open(*stage); })) return false;
            }
        }
        flow.start();
        return true;
    }

    Report conclude() {
        finish();
        const bool published = judge() && publish();
        if (!published && !flow.lifecycle.ending().closed)
            each_open_stage([](StageWork& work) { work.keep_pending(); });
        if (!published) each_open_stage([](StageWork& work) { work.withhold(); });
        flow.shut_down();

        Report report = snapshot();
        report.published = published;
        // A stop or a deadline that came while the outputs were being published came too late.
        if (published && report.status != Status::failed)
            report.status = report.items.failed > 0 ? Status::partial : Status::ok;
        for (const Stage* stage : opened_) stage->work->amend(report);
        for (const auto& stage : flow.stages) stage->work.reset();
        detach(report);
        return report;
    }

    void finish() {
        // The sink of failures may keep the run's state, so it finishes once every item has settled.
        const StageWork* const last = flow.stages.back()->work.get();
        each_open_stage([last](StageWork& work) {
            if (&work != last) work.finish();
        });
        flow.acks->await(flow.lifecycle.cancellation().get_token());
        each_open_stage([last](StageWork& work) {
            if (&work == last) work.finish();
        });
        for (const auto& runner : flow.runners) runner->end_workers();
    }

    // Empty unless the way the items have gone fails the run.
    std::optional<Error> verdict() const {
        const Dataflow::Freeze freeze(flow);
        if (const std::string leak = flow.is_finished() ? flow.describe_leaks() : ""; !leak.empty())
            return Error{"internal", "a bug in weirline: " + leak, Severity::fatal};
        if (flow.lifecycle.ending().is_early()) return std::nullopt;
        const ItemCounts items = flow.counts();
        const bool reached_sink = std::ranges::any_of(flow.runners, [](const auto& runner) {
            return runner->stage().plan.role == Role::sink && !runner->stage().takes_failures() &&
                   runner->tally().out > 0;
        });
        // A partial run that achieved nothing must not replace an earlier output with an empty one. The
        // failures of earlier runs have been judged already.
        if (!may_achieve_nothing_ && flow.acks->has_new_failure() && items.ok + items.skipped == 0 &&
            !reached_sink)
            return Error{"all_failed", "every item failed", Severity::fatal};
        if (flow.policy != FailurePolicy::all_or_nothing || items.failed == 0) return std::nullopt;
        return Error{"all_or_nothing",
                     std::to_string(items.failed) + " of " + std::to_string(items.read) +
                         " items failed, and the policy is all-or-nothing",
                     Severity::fatal};
    }

    // Says whether the outputs stand.
    bool judge() {
        if (std::optional<Error> error = verdict()) flow.fail(std::move(*error));
        return !flow.lifecycle.ending().is_early();
    }

    bool publish() {
        for (const bool goes_first : {true, false}) {
            for (const Stage* stage : opened_) {
                if (stage->plan.wiring.publishes_first == goes_first &&
                    !attempt(*stage, [&] { stage->work->publish(); }))
                    return false;
            }
        }
        return true;
    }

    engine::Reporter reporter_;
    const bool may_achieve_nothing_;
    bool detached_ = false;
    bool is_started_ = false;
    const TimePoint began_ = std::chrono::steady_clock::now();
    std::atomic<bool> driven_{false};
    std::vector<const Stage*> opened_;
    WakeEvent has_work_;
    std::function<void(Report)> on_end_;
};

Run::Run(Plan plan) : driver_(std::make_unique<Driver>(validated(std::move(plan)))) {}

Run::~Run() = default;

Report Run::drive(const std::stop_token& cancel) {
    const std::stop_callback on_cancel(cancel, [this] { this->cancel(); });
    const engine::Turn* const outer = engine::Turn::current();
    return outer == nullptr ? driver_->drive() : driver_->drive_within(*outer);
}

void Run::start(std::function<void(Report)> on_end) { driver_->start(std::move(on_end)); }

void Run::stop() {
    Dataflow& flow = driver_->flow;
    flow.gate->pass([&] { flow.stop(); });
}

void Run::drain() {
    Dataflow& flow = driver_->flow;
    driver_->each_port([](detail::Port& port) { port.drain(); });
    flow.gate->pass([&] { flow.drain(); });
}

void Run::cancel() {
    Dataflow& flow = driver_->flow;
    flow.gate->pass([&] { flow.cancel(); });
}

void Run::set_concurrency(std::string_view stage, std::size_t calls) {
    StageRunner& runner = driver_->runner(stage);
    if (calls == 0 || (runner.stage().is_source() && calls > 1))
        throw std::invalid_argument("a concurrency is at least 1, and exactly 1 for a source");
    driver_->flow.gate->pass([&] { runner.set_concurrency(calls); });
}

void Run::set_buffer(std::string_view stage, Buffer buffer) {
    StageRunner& runner = driver_->runner(stage);
    if (buffer.items == 0 || buffer.bytes.count == 0) throw std::invalid_argument("a buffer is at least 1");
    driver_->flow.gate->pass([&] { runner.set_buffer(buffer); });
    if (const auto& port = runner.stage().plan.wiring.port) port->resize(buffer);
}

void Run::set_rate(std::string_view stage, Rate rate) {
    const Stage& target = driver_->runner(stage).stage();
    if (!target.plan.options.rate)
        throw std::invalid_argument("stage " + in_quotes(stage) + " has no rate to turn; build it with one");
    target.limits.back().set_rate(rate);
}

Report Run::snapshot() const { return driver_->snapshot(); }

}  // namespace weirline
