#pragma once

#include "ack_tracker.hpp"
#include "dispatcher.hpp"
#include "limits/gate.hpp"
#include "memory_pool.hpp"
#include "run_lifecycle.hpp"

namespace weirline::engine {

class StageRunner;

// What the stages of one run share. Each part has its own lock or none, and takes no stage's.
class RunContext : protected Dispatcher::Client {
public:
    TimePoint now() const { return clock ? clock->now() : std::chrono::steady_clock::now(); }
    TimePoint now(TimePoint real_now) const { return clock ? clock->now() : real_now; }

    // These take the stages' locks.
    virtual void fail(Error error) = 0;
    virtual void close() = 0;
    virtual void end_items() = 0;
    virtual void stop_for_quota(const Stage& stage, std::string limit) = 0;

    const Runtime runtime;
    Threads& threads;
    const std::shared_ptr<ManualClock> clock;
    const FailurePolicy policy;
    const std::size_t cores;
    RunLifecycle lifecycle;
    const Stages stages;
    Dispatcher dispatcher;
    MemoryPool memory;
    const std::shared_ptr<AckTracker> acks;  // A receipt may outlive the run.
    const std::shared_ptr<limits::Gate> gate = std::make_shared<limits::Gate>();  // For calls from outside.
    std::vector<std::unique_ptr<StageRunner>> runners;

protected:
    explicit RunContext(Plan& plan);
    ~RunContext();
};

}  // namespace weirline::engine
