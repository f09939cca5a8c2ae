#include "stress/dice.hpp"
#include "stress/random_graph.hpp"
#include "support/effort.hpp"
#include "support/waiting.hpp"

#include <weirline/options.hpp>

#include <malloc.h>
#include <oneapi/tbb/global_control.h>
#include <sched.h>
#include <catch2/catch.hpp>

#include <filesystem>

namespace {

using weirline::testing::setting;

struct Usage {
    std::size_t heap_kb = 0;
    std::size_t threads = 0;
    std::size_t descriptors = 0;
};

std::ostream& operator<<(std::ostream& out, const Usage& usage) {
    return out << usage.heap_kb << " KB, " << usage.threads << " threads, " << usage.descriptors
               << " descriptors";
}

Usage usage() {
    const auto entries = [](const char* folder) {
        return static_cast<std::size_t>(std::distance(std::filesystem::directory_iterator(folder), {}));
    };
    return {::mallinfo2().uordblks / 1000, entries("/proc/self/task"), entries("/proc/self/fd")};
}

// WEIRLINE_GRAPHS=1 with WEIRLINE_SEED repeats one graph, and a large count makes a soak test.
void check_graphs(std::uint64_t first_seed, std::size_t threads) {
    const std::uint64_t first = setting("WEIRLINE_SEED", first_seed);
    const std::uint64_t count = setting("WEIRLINE_GRAPHS", usual_or_sanitized(500, 30));
    Usage warm;
    for (std::uint64_t seed = first; seed < first + count; ++seed) {
        CAPTURE(seed);
        std::vector<std::string> broken = weirline::testing::check_random_graph(seed, threads);
        if (broken.empty() && seed % 5 == 0) broken = weirline::testing::check_random_chain(seed, threads);
        CAPTURE(broken);
        REQUIRE(broken.empty());
        if (seed > first + count / 2) continue;
        // The runtime keeps a few idle threads, as many as the last graphs happened to need.
        const Usage now = usage();
        warm = {std::max(warm.heap_kb, now.heap_kb), std::max(warm.threads, now.threads), now.descriptors};
    }
    const Usage last = usage();
    if (count > 1000) WARN("halfway: " << warm << "; at the end: " << last);
    CHECK(last.descriptors == warm.descriptors);
    // TBB starts its workers when it first needs them, and the last graph's threads linger for a while.
    CHECK(weirline::testing::eventually(
        [&] { return usage().threads <= warm.threads + std::max(threads, weirline::core_count()); }));
    // Each thread keeps up to eight empty blocks, and may first need them late.
    if (WEIRLINE_SLOWDOWN == 1) CHECK(last.heap_kb <= warm.heap_kb + 1024 + 256 * last.threads);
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
