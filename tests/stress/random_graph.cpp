#include "stress/random_graph.hpp"

#include "stress/graph_model.hpp"
#include "support/waiting.hpp"

#include <weirline/weirline.hpp>

#include <algorithm>
#include <deque>

namespace weirline::testing {
namespace {

constexpr std::size_t largest_token = 400;
constexpr std::size_t largest_resize = 6;

// The items. Their copies of `alive` show from outside how many exist at once.
struct Token {
    std::uint64_t id;
    std::shared_ptr<int> alive;
    std::size_t byte_size() const { return id % largest_token + 1; }
};

// What the bodies saw of one stage.
struct Witness {
    std::mutex mutex;
    std::vector<std::uint64_t> inputs;
    std::size_t failures = 0;
    Overlap calls;
};

class Trial {
public:
    Trial(std::uint64_t seed, std::size_t threads)
        : graph_(random_graph(seed)), witnesses_(graph_.stages.size()) {
        Plan plan;
        plan.options = {
            .policy = graph_.disturbance == Disturbance::fail_fast ? FailurePolicy::fail_fast
                                                                   : FailurePolicy::partial,
            .on_failure =
                [this](Failure& failure) { ++witnesses_[std::stoul(failure.stage.substr(1))].failures; },
            .ordered = graph_.fully_ordered,
            .grace = 1000h,
            .threads = threads,
            .clock = std::make_shared<ManualClock>()};
        for (std::size_t index = 0; index < graph_.stages.size(); ++index) {
            const StageSpec& spec = graph_.stages[index];
            StagePlan& stage = plan.stages.emplace_back(spec.plan);
            stage.make_work = detail::work_of<Actor>(Part{this, index});
            if (!spec.conditional) continue;
            stage.when = [&spec]() -> Condition {
                return [&spec](const Value& item, const std::stop_token&) {
                    return spec.wants(item.as<Token>().id);
                };
            };
        }
        run_.emplace(std::move(plan));
    }

    std::vector<std::string> check() {
        const Report report = run_->drive();
        const Expectation expected = expect(graph_);
        const std::string kind = report.error ? report.error->kind : "";
        require(kind.empty() || kind == "planned" || kind == "all_failed",
                report.error ? report.error->message : "");
        require(alive_.use_count() == 1, "an item outlived the run");
        require(report.items.ok + report.items.failed <= report.items.read, "an item was counted twice");
        require(most_alive_ <= room_for_items(), "more items were alive than the bounds add up to");

        const bool cancelled = kind == "planned" || (disturbed_ && graph_.disturbance == Disturbance::cancel);
        const bool complete = !cancelled && !(disturbed_ && graph_.disturbance == Disturbance::stop);
        require(cancelled || report.items.pending == 0, "items were left pending");
        require(!complete ||
                    (report.items.read == expected.items && report.items.failed == expected.failed_items),
                "the item counts are wrong");
        for (std::size_t index = 0; index < graph_.stages.size(); ++index) {
            check_bounds(index, report.stages[index]);
            check_flow(index, report.stages[index], expected, complete);
        }
        return broken_;
    }

private:
    struct Part {
        Trial* trial;
        std::size_t index;
    };

    // Plays one slot of a stage as its spec says.
    class Actor final : public Worker {
    public:
        explicit Actor(const Part& part)
            : trial_(*part.trial),
              spec_(trial_.graph_.stages[part.index]),
              witness_(trial_.witnesses_[part.index]) {}

        Step step(Call& call) override {
            if (call.starting()) begin(call);
            if (spec_.plan.execution == Execution::asynchronous && !std::exchange(waited_, true)) {
                if (mix(steps_++, spec_.salt) % 2 == 0) {
                    call.waker().wake();
                } else {
                    call.wake_after(std::chrono::milliseconds(mix(steps_, spec_.salt) % 20));
                }
                return Step::wait;
            }
            waited_ = false;
            dawdle();
            const Step step = spec_.plan.role == Role::source    ? produce(call)
                              : spec_.plan.shape == Shape::batch ? map_batch(call)
                                                                 : map(call);
            if (step == Step::done) abandon();
            return step;
        }

        void abandon() noexcept override {
            waited_ = false;
            if (std::exchange(in_call_, false)) witness_.calls.leave();
        }

    private:
        void begin(Call& call) {
            in_call_ = true;
            witness_.calls.enter();
            ordinal_ = 0;
            trial_.count_call();
            if (spec_.plan.role == Role::source) return;
            const std::lock_guard lock(witness_.mutex);
            if (spec_.plan.shape != Shape::batch)
                return witness_.inputs.push_back(call.input().as<Token>().id);
            for (std::size_t at = 0; at < call.batch_size(); ++at)
                witness_.inputs.push_back(call.input_at(at).as<Token>().id);
        }

        // Now and then long enough for the engine to take the rest of the turn away.
        void dawdle() {
            const std::uint64_t luck = mix(steps_++, spec_.salt);
            if (spec_.dawdles && luck % 8 == 0) std::this_thread::yield();
            if (spec_.dawdles && luck % 300 == 1) std::this_thread::sleep_for(5ms);
        }

        Step produce(Call& call) {
            if (ordinal_ == spec_.items) return Step::done;
            const std::uint64_t item = ordinal_++;
            if (spec_.fate_of(item).fails) {
                call.fail({"planned", "unreadable"});
            } else {
                call.emit(trial_.make_token(spec_.output_id(item, 0)));
            }
            return Step::more;
        }

        Step map(Call& call) {
            const std::uint64_t id = call.input().as<Token>().id;
            const Fate fate = spec_.fate_of(id);
            if (ordinal_ < fate.outputs) {
                call.emit(trial_.make_token(spec_.output_id(id, ordinal_++)));
                return spec_.plan.shape == Shape::one_to_many ? Step::more : Step::done;
            }
            if (fate.fails && id % 2 == 0) throw StageError("planned", "thrown");
            if (fate.fails) call.fail({"planned", "returned"});
            return Step::done;
        }

        Step map_batch(Call& call) {
            for (std::size_t at = 0; at < call.batch_size(); ++at) {
                const std::uint64_t id = call.input_at(at).as<Token>().id;
                if (spec_.fate_of(id).fails) call.fail_at(at, {"planned", "in a batch"});
                if (spec_.fate_of(id).outputs > 0)
                    call.emit_at(at, trial_.make_token(spec_.output_id(id, 0)));
            }
            return Step::done;
        }

        Trial& trial_;
        const StageSpec& spec_;
        Witness& witness_;
        std::size_t ordinal_ = 0;
        std::uint64_t steps_ = 0;
        bool in_call_ = false;
        bool waited_ = false;
    };

    Token make_token(std::uint64_t id) {
        Token token{id, alive_};
        // Cancelled items wait a moment outside every bound, to be destroyed without the run's lock.
        const auto alive = static_cast<std::size_t>(alive_.use_count() - 1);
        if (!disturbed_ && graph_.disturbance != Disturbance::fail_fast && alive > most_alive_)
            most_alive_ = alive;
        return token;
    }

    void count_call() {
        const std::size_t calls = calls_++;
        if (graph_.disturbance == Disturbance::resize && calls % 16 == 0) {
            disturbed_ = true;
            const StagePlan& stage = graph_.stages[mix(calls, 1) % graph_.stages.size()].plan;
            if (stage.role != Role::source)
                run_->set_concurrency(stage.name, mix(calls, 2) % largest_resize + 1);
            run_->set_buffer(stage.name, {mix(calls, 3) % largest_resize + 1, stage.options.buffer.bytes});
        }
        if (calls != graph_.disturb_at_call) return;
        disturbed_ = graph_.disturbance != Disturbance::none;
        if (graph_.disturbance == Disturbance::cancel) run_->cancel();
        if (graph_.disturbance == Disturbance::stop) run_->stop();
    }

    // A claimed item may have an output made from it, for each branch, before either is committed.
    std::size_t room_for_items() const {
        std::size_t room = Buffer().items + 1;  // The failures' own edge and slot.
        for (const StageSpec& stage : graph_.stages) {
            const StagePlan& plan = stage.plan;
            const std::size_t held =
                concurrency_of(plan, 1) * (plan.shape == Shape::batch ? plan.batch.items : 1);
            const std::size_t waiting = plan.role == Role::source ? 0 : plan.options.buffer.items;
            room += waiting * std::max<std::size_t>(1, stage.consumers.size()) +
                    held * (1 + stage.consumers.size());
        }
        return room;
    }

    void check_bounds(std::size_t index, const StageReport& row) {
        const StagePlan& plan = graph_.stages[index].plan;
        const std::size_t raised = graph_.disturbance == Disturbance::resize ? largest_resize : 0;
        require(witnesses_[index].calls.peak() <= std::max(concurrency_of(plan, 1), raised),
                plan.name + " passed its cap");
        require(witnesses_[index].calls.now() == 0, plan.name + " has a call that never ended");
        require(row.buffer.peak <= std::max(plan.options.buffer.items, raised),
                plan.name + " passed its buffer");
        require(row.buffer.bytes_peak <= std::max(plan.options.buffer.bytes.count, largest_token),
                plan.name + " passed its bytes");
    }

    void check_flow(std::size_t index, const StageReport& row, const Expectation& expected, bool complete) {
        const StagePlan& plan = graph_.stages[index].plan;
        std::vector<std::uint64_t> seen = witnesses_[index].inputs;
        std::vector<std::uint64_t> wanted = expected.inputs[index];
        const bool one_by_one = concurrency_of(plan, 1) == 1 && graph_.disturbance != Disturbance::resize;
        if (complete && graph_.fully_ordered && one_by_one)
            require(seen == wanted, plan.name + " saw its inputs out of order");
        std::ranges::sort(seen);
        std::ranges::sort(wanted);
        require(std::ranges::includes(wanted, seen),
                plan.name + " saw an item twice, or one that was not for it");
        require(row.failed == witnesses_[index].failures,
                plan.name + " had a failure that was not delivered");
        if (!complete) return;
        require(seen.size() == wanted.size(), plan.name + " lost an item");
        require(row.failed == expected.failures[index], plan.name + " counted its failures wrongly");
        require(plan.role == Role::source || row.in == wanted.size(),
                plan.name + " counted its inputs wrongly");
    }

    void require(bool holds, const std::string& otherwise) {
        if (!holds) broken_.push_back(otherwise);
    }

    const GraphSpec graph_;
    std::deque<Witness> witnesses_;
    const std::shared_ptr<int> alive_ = std::make_shared<int>();
    std::atomic<std::size_t> most_alive_{0};
    std::atomic<std::size_t> calls_{0};
    std::atomic<bool> disturbed_{false};
    std::vector<std::string> broken_;
    std::optional<Run> run_;
};

}  // namespace

std::vector<std::string> check_random_graph(std::uint64_t seed, std::size_t threads) {
    return Trial(seed, threads).check();
}

}  // namespace weirline::testing
