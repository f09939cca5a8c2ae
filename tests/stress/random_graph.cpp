#include "stress/random_graph.hpp"

#include "stress/actor.hpp"

#include <weirline/detail/plan_checks.hpp>
#include <weirline/detail/run.hpp>
#include <weirline/weirline.hpp>

#include <algorithm>
#include <deque>
#include <set>

namespace weirline::testing {
namespace {

constexpr std::size_t largest_resize = 6;

std::vector<std::uint64_t> in_order(std::vector<std::uint64_t> ids) {
    std::ranges::sort(ids);
    return ids;
}

class Trial {
public:
    Trial(GraphSpec graph, std::size_t threads) : graph_(std::move(graph)), witnesses_(graph_.stages.size()) {
        Plan plan;
        plan.options = {.policy = graph_.disturbance == Disturbance::fail_fast ? FailurePolicy::fail_fast
                                                                               : FailurePolicy::partial,
                        .on_failure =
                            [this](Failure& failure) {
                                ++witnesses_[std::stoul(failure.stage.substr(1))].failures;
                                require(failure.error.kind == "planned",
                                        failure.stage + " failed: " + failure.error.message);
                            },
                        .memory = graph_.memory,
                        .ordered = graph_.fully_ordered,
                        .grace = 1000h,
                        .threads = threads,
                        .clock = graph_.has_real_clock ? nullptr : std::make_shared<ManualClock>()};
        if (graph_.disturbance == Disturbance::deadline)
            plan.options.deadline =
                graph_.tick * (graph_.disturb_at_call + 1) * (graph_.has_real_clock ? 10 : 1);
        for (const LimitSpec& spec : graph_.limits) {
            const auto key_of = [keys = spec.keys](const Token& token) {
                return std::to_string(token.id % keys);
            };
            const Limit limit(spec.options);
            limits_.push_back(spec.keys > 1 ? limit.per<Token>(key_of) : limit);
            limit_calls_.emplace_back(spec.keys);
        }
        for (std::size_t index = 0; index < graph_.stages.size(); ++index) {
            const StageSpec& spec = graph_.stages[index];
            StagePlan& stage = plan.stages.emplace_back(spec.plan);
            stage.make_work =
                actors_for({graph_, spec, witnesses_[index], limit_calls_, [this] { count_call(); },
                            [this](std::uint64_t id) { return make_token(id); }});
            stage.wants_settled = spec.plan.role == Role::source && spec.salt % 4 != 0;
            for (const std::size_t limit : spec.limits) stage.options.limits.push_back(limits_[limit]);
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

        check_limits(report);

        const bool cancelled = kind == "planned" || report.status == Status::deadline ||
                               (disturbed_ && graph_.disturbance == Disturbance::cancel);
        const bool complete = !cancelled && report.status != Status::interrupted;
        require(complete || cancelled || disturbed_, "the run stopped by itself");
        require(cancelled || report.items.pending == 0, "items were left pending");
        require(!complete ||
                    (report.items.read == expected.items && report.items.failed == expected.failed_items),
                "the item counts are wrong");
        for (std::size_t index = 0; index < graph_.stages.size(); ++index) {
            check_bounds(index, report.stages[index]);
            check_flow(index, report.stages[index], expected, complete);
        }
        check_settled();
        return broken_;
    }

    // The same graph for the items that have not settled, as a run with a state would go on.
    GraphSpec rest() const {
        GraphSpec rest = part_that(false);
        rest.disturbance = Disturbance::none;
        return rest;
    }

private:
    static bool is_final(const Settlement& one) {
        return one.complete && one.outcome != ItemOutcome::pending;
    }

    GraphSpec part_that(bool has_settled) const {
        GraphSpec part = graph_;
        for (std::size_t index = 0; index < part.stages.size(); ++index) {
            std::set<std::uint64_t> settled;
            for (const Settlement& one : witnesses_[index].settled) {
                if (is_final(one)) settled.insert(graph_.stages[index].items.at(one.item));
            }
            std::erase_if(part.stages[index].items,
                          [&](auto item) { return settled.contains(item) != has_settled; });
        }
        return part;
    }

    // Whatever a source was told has settled will not run again, so all its work must have been done.
    void check_settled() {
        const Expectation expected = expect(part_that(true));
        std::size_t items = 0;
        std::size_t failed = 0;
        for (std::size_t index = 0; index < graph_.stages.size(); ++index) {
            Witness& witness = witnesses_[index];
            const std::string& name = graph_.stages[index].plan.name;
            for (const Settlement& one : witness.settled) {
                items += is_final(one) ? 1 : 0;
                failed += is_final(one) && one.outcome == ItemOutcome::failed ? 1 : 0;
            }
            require(std::ranges::includes(in_order(witness.inputs), in_order(expected.inputs[index])),
                    name + " never saw a part of a settled item");
            require(witness.failures >= expected.failures[index],
                    name + " kept a settled item's failure back");
        }
        require(items == expected.items, "an item was settled twice");
        require(failed == expected.failed_items, "an item was settled with the wrong outcome");
    }

    void turn_knobs(std::size_t calls) {
        Dice dice(calls);
        const StagePlan& stage = graph_.stages[dice.below(graph_.stages.size())].plan;
        if (stage.role != Role::source) run_->set_concurrency(stage.name, dice.below(largest_resize) + 1);
        run_->set_buffer(stage.name, {dice.below(largest_resize) + 1, stage.options.buffer.bytes});
        if (stage.options.rate) run_->set_rate(stage.name, random_rate(graph_, dice));
        if (limits_.empty()) return;
        const Limit& limit = limits_[dice.below(limits_.size())];
        if (const auto most = limit.options().concurrency) limit.set_concurrency(dice.below(*most) + 1);
        if (limit.options().rate) limit.set_rate(random_rate(graph_, dice));
    }

    Token make_token(std::uint64_t id) {
        Token token{id, alive_};
        // Cancelled items wait a moment outside every bound, to be destroyed without any lock.
        const auto alive = static_cast<std::size_t>(alive_.use_count() - 1);
        const bool may_be_cancelled = disturbed_ || graph_.disturbance == Disturbance::fail_fast ||
                                      graph_.disturbance == Disturbance::deadline;
        if (!may_be_cancelled && !graph_.turns_knobs && alive > most_alive_) most_alive_ = alive;
        return token;
    }

    void count_call() {
        const std::size_t calls = calls_++;
        if (graph_.turns_knobs && calls % 16 == 0) turn_knobs(calls);
        if (calls != graph_.disturb_at_call) return;
        disturbed_ = graph_.disturbance != Disturbance::none;
        if (graph_.disturbance == Disturbance::cancel) run_->cancel();
        if (graph_.disturbance == Disturbance::stop) run_->stop();
        if (graph_.disturbance == Disturbance::drain) run_->drain();
    }

    // A claimed item may have an output made from it, for each branch, before either is committed.
    std::size_t room_for_items() const {
        std::size_t room = Buffer().items + 1;  // The failures' own edge and slot.
        for (const StageSpec& stage : graph_.stages) {
            const StagePlan& plan = stage.plan;
            const std::size_t held =
                concurrency_of(plan, 8) * (plan.shape == Shape::batch ? plan.batch.items : 1);
            const std::size_t waiting = plan.role == Role::source ? 0 : plan.options.buffer.items;
            room += waiting * std::max<std::size_t>(1, stage.consumers.size()) +
                    held * (1 + stage.consumers.size()) +
                    (stage.flaky            ? *plan.options.retry.queue
                     : stage.limits.empty() ? 0
                                            : waiting);
        }
        return room;
    }

    // Beside its overdraft, each call may have made an output whose size nobody knew when it began.
    std::size_t most_memory() const {
        constexpr std::size_t largest_failure = largest_token + sizeof(Failure) + 100;
        std::size_t bytes = graph_.memory.count;
        for (const StageSpec& stage : graph_.stages) {
            const StagePlan& plan = stage.plan;
            const std::size_t inputs = plan.shape == Shape::batch ? plan.batch.items : 1;
            const std::size_t calls = graph_.turns_knobs ? 8 : concurrency_of(plan, 8);
            const std::size_t output = std::max(largest_token * stage.consumers.size(),
                                                stage.failures_in_100 > 0 ? largest_failure : 0);
            const std::size_t lent = stage.limits.empty() ? 1 : calls;
            bytes += inputs * largest_token + plan.options.footprint.of(inputs * largest_token) +
                     lent * stage.holds + calls * inputs * output;
        }
        return bytes;
    }

    void check_limits(const Report& report) {
        require(report.memory.peak <= most_memory(), "the memory budget was passed");
        for (std::size_t index = 0; index < limits_.size(); ++index) {
            require(limits_[index].calls() == 0, "a permit was not given back");
            for (const Overlap& calls : limit_calls_[index]) {
                require(calls.peak() <= limits_[index].options().concurrency.value_or(no_bound),
                        "a shared limit was passed");
            }
        }
    }

    void check_bounds(std::size_t index, const StageReport& row) {
        const StagePlan& plan = graph_.stages[index].plan;
        const std::size_t raised = graph_.turns_knobs ? largest_resize : 0;
        require(witnesses_[index].calls.peak() <= std::max(concurrency_of(plan, 8), raised),
                plan.name + " passed its cap");
        require(witnesses_[index].calls.now() == 0, plan.name + " has a call that never ended");
        require(row.buffer.peak <= std::max(plan.options.buffer.items, raised),
                plan.name + " passed its buffer");
        require(row.buffer.bytes_peak <= std::max(plan.options.buffer.bytes.count, largest_token),
                plan.name + " passed its bytes");
    }

    void check_flow(std::size_t index, const StageReport& row, const Expectation& expected, bool complete) {
        const StagePlan& plan = graph_.stages[index].plan;
        const std::vector<std::uint64_t>& seen = witnesses_[index].inputs;
        const std::vector<std::uint64_t>& wanted = expected.inputs[index];
        const bool one_by_one = concurrency_of(plan, 8) == 1 && !graph_.turns_knobs;
        if (complete && graph_.fully_ordered && one_by_one)
            require(seen == wanted, plan.name + " saw its inputs out of order");
        require(std::ranges::includes(in_order(wanted), in_order(seen)),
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
    std::vector<Limit> limits_;
    std::deque<std::deque<Overlap>> limit_calls_;
    const std::shared_ptr<int> alive_ = std::make_shared<int>();
    std::atomic<std::size_t> most_alive_{0};
    std::atomic<std::size_t> calls_{0};
    std::atomic<bool> disturbed_{false};
    std::vector<std::string> broken_;
    std::optional<Run> run_;
};

}  // namespace

std::vector<std::string> check_random_graph(std::uint64_t seed, std::size_t threads) {
    const GraphSpec graph = random_graph(seed);
    Trial first(graph, threads);
    std::vector<std::string> broken = first.check();
    if (!broken.empty() || graph.disturbance == Disturbance::none) return broken;
    return Trial(first.rest(), threads).check();
}

}  // namespace weirline::testing
