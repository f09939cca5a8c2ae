#pragma once

#include "observe/histogram.hpp"
#include "observe/readings.hpp"

namespace weirline::engine {

// Why a stage starts no further call now.
enum class BlockedOn {
    thread,  // It could, and waits to be served.
    memory,
    limit,    // A rate, a shared cap, a pause or a breaker.
    backoff,  // A retry is not due yet.
    call,     // Its calls wait for their answers.
    room,     // An edge below is full.
    order,    // An earlier item has to go first.
    input,
};

// Counts what a stage does, and samples where its time goes. Its state changes only under its lock, so the
// state that a change finds has held at every sampling time since the last one, and no thread has to wake up
// to look.
class StageMeter {
public:
    // What the stage's slots do at one moment.
    struct Occupancy {
        BlockedOn blocked_on = BlockedOn::input;
        std::size_t cap = 1;
        std::size_t occupied = 0;
        std::size_t working = 0;
        std::size_t paused = 0;  // For memory.
        std::size_t without_room = 0;
        std::size_t out_of_order = 0;
        std::size_t bytes = 0;
    };

    static void add_failures(std::vector<FailureGroup>& groups, const Error& error, std::uint64_t count);

    void begin(TimePoint now) { sampled_until_ = now; }
    bool is_due(TimePoint now) const { return now - sample_interval >= sampled_until_; }
    // Returns the seconds that it stands for. Null is for a stage that has finished.
    double sample(TimePoint now, const Occupancy* occupancy);
    TimePoint sampled_until() const { return sampled_until_; }

    // Says whether it is one of the first calls, which meet a service that has little else to do.
    bool begin_call(std::size_t cap) { return calls_begun_++ < std::max<std::size_t>(2, cap / 4); }
    void end_calls(std::size_t calls, Duration took, bool is_first);
    void add_cpu(Duration time) { on_graph_ += time; }
    void note_failure(const Error& error);

    LatencyReport latency() const { return latency_.report(); }
    observe::StageSums sums() const;
    // If it is above 1, calls took this much longer with the cap full than the first few did.
    double slowdown() const;

    StageReport tally;

private:
    // No multiple of it is a round time, so samples do not fall in step with a rate.
    static constexpr Duration sample_interval = std::chrono::microseconds(211);

    TimePoint sampled_until_ = TimePoint::max();
    observe::StageSums sums_;
    Duration on_graph_{};
    observe::Histogram latency_;
    Duration first_calls_took_{};
    std::size_t first_calls_ = 0;
    std::uint64_t calls_begun_ = 0;
};

inline double as_seconds(Duration time) { return std::chrono::duration<double>(time).count(); }

}  // namespace weirline::engine
