#pragma once

#include "observe/histogram.hpp"
#include "observe/readings.hpp"

namespace weirline::engine {

// What is measured of one stage. The run's lock guards it.
struct Gauges {
    // Its slots, by what they do now.
    std::size_t running = 0;
    std::size_t waiting = 0;
    std::size_t without_room = 0;
    std::size_t sharing_thread = 1;  // In a relay, so many stages look busy while one is.

    observe::StageSums sums;
    Duration on_graph{};
    observe::Histogram latency;
    // The first calls meet a service that has little else to do.
    Duration first_calls_took{};
    std::size_t first_calls = 0;
    std::uint64_t calls_begun = 0;
};

}  // namespace weirline::engine
