#include "stress/random_graph.hpp"

#include <oneapi/tbb/global_control.h>
#include <sched.h>
#include <catch2/catch.hpp>

#include <cstdlib>

namespace {

std::uint64_t setting(const char* name, std::uint64_t otherwise) {
    const char* value = std::getenv(name);
    return value == nullptr ? otherwise : std::stoull(value);
}

// WEIRLINE_GRAPHS=1 with WEIRLINE_SEED repeats one graph, and a large count makes a soak test.
void check_graphs(std::uint64_t first_seed, std::size_t threads) {
    const std::uint64_t first = setting("WEIRLINE_SEED", first_seed);
    for (std::uint64_t seed = first; seed < first + setting("WEIRLINE_GRAPHS", 600); ++seed) {
        CAPTURE(seed);
        const std::vector<std::string> broken = weirline::testing::check_random_graph(seed, threads);
        CAPTURE(broken);
        REQUIRE(broken.empty());
    }
}

// Threads that are started meanwhile inherit the one core.
class OnOneCore {
public:
    OnOneCore() {
        sched_getaffinity(0, sizeof allowed_, &allowed_);
        cpu_set_t one{};
        CPU_SET(sched_getcpu(), &one);
        sched_setaffinity(0, sizeof one, &one);
    }
    ~OnOneCore() { sched_setaffinity(0, sizeof allowed_, &allowed_); }

private:
    cpu_set_t allowed_{};
};

}  // namespace

TEST_CASE("random graphs keep every promise") { check_graphs(0, 0); }

TEST_CASE("random graphs keep every promise on one core") {
    const OnOneCore pinned;
    check_graphs(1'000'000, 1);
}

TEST_CASE("random graphs keep every promise with more threads than cores") {
    const tbb::global_control many(tbb::global_control::max_allowed_parallelism, 8);
    check_graphs(2'000'000, 8);
}
