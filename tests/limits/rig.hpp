#pragma once

#include "support/waiting.hpp"

#include <weirline/detail/run.hpp>
#include <weirline/weirline.hpp>

#include <mutex>

namespace weirline::testing {

struct Answer {
    Duration latency{};
    std::optional<Error> error{};
    bool may_repeat = true;
};

inline Error unavailable(std::optional<Duration> retry_after = {}) {
    return {"service", "unavailable", Severity::transient, nullptr, retry_after};
}

// A service on a manual clock, which notes the calls that it gets.
class Service {
public:
    struct Visit {
        int item;
        Duration began;
        std::size_t attempt;  // From 1.
        std::size_t calls;    // Under way, this one included.
    };
    using Behaviour = std::function<Answer(const Visit&)>;

    explicit Service(Behaviour behaviour) : behaviour_(std::move(behaviour)) {}
    explicit Service(Duration latency = {}) : behaviour_([=](const Visit&) { return Answer{latency}; }) {}

    // Adds a stage that calls it, and passes the item on.
    Flow<int> after(const Flow<int>& flow, std::string name, StageOptions options) {
        return flow.then<int>({.name = std::move(name),
                               .execution = Execution::asynchronous,
                               .options = std::move(options),
                               .make_work = detail::work_of<Caller>(this)});
    }

    // The shortest time in which `count` calls began.
    Duration densest(std::size_t count) const {
        Duration shortest = forever;
        for (std::size_t last = count - 1; last < visits.size(); ++last)
            shortest = std::min(shortest, visits[last].began - visits[last + 1 - count].began);
        return shortest;
    }

    std::vector<Visit> visits;
    Overlap calls;

private:
    class Caller final : public Worker {
    public:
        explicit Caller(Service* service) : service_(*service) {}

        Step step(Call& call) override {
            if (call.starting()) {
                answer_ = service_.visit(call);
                may_repeat_ = answer_->may_repeat;
                call.wake_after(answer_->latency);
                return Step::wait;
            }
            if (answer_->error) {
                call.fail(*answer_->error);
            } else {
                call.emit(int(call.input().as<int>()));
            }
            abandon();
            return Step::done;
        }
        void abandon() noexcept override {
            if (std::exchange(answer_, std::nullopt)) service_.calls.leave();
        }
        bool may_repeat() const noexcept override { return may_repeat_; }

    private:
        Service& service_;
        std::optional<Answer> answer_;
        bool may_repeat_ = true;
    };

    Answer visit(Call& call) {
        const std::lock_guard lock(mutex_);
        const int item = call.input().as<int>();
        calls.enter();
        visits.push_back({item, call.now().time_since_epoch(), ++attempts_[item], calls.now()});
        return behaviour_(visits.back());
    }

    Behaviour behaviour_;
    std::mutex mutex_;
    std::map<int, std::size_t> attempts_;
};

// A graph on a manual clock that goes on after failures, and keeps them.
class Rig {
public:
    explicit Rig(RunOptions options = {.policy = FailurePolicy::partial})
        : graph(completed(std::move(options))) {}

    Flow<int> numbers(int count, int first = 0) {
        return graph.source("numbers from " + std::to_string(first), std::views::iota(first, first + count));
    }
    void collect(const Flow<int>& flow, std::string name = "collect") {
        flow.sink(std::move(name), [this](int item) {
            const std::lock_guard lock(mutex_);
            results.push_back(item);
        });
    }
    Report run() const { return Run(graph.plan()).drive(); }
    Report run(Service& service, int count, StageOptions options) {
        collect(service.after(numbers(count), "call", std::move(options)));
        return run();
    }

    std::shared_ptr<ManualClock> clock = std::make_shared<ManualClock>();
    std::vector<Failure> failures;
    std::vector<int> results;
    Graph graph;

private:
    RunOptions completed(RunOptions options) {
        options.clock = clock;
        options.on_failure = [this](Failure& failure) { failures.push_back(std::move(failure)); };
        return options;
    }

    std::mutex mutex_;
};

}  // namespace weirline::testing
