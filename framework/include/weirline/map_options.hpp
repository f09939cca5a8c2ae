#pragma once

#include <weirline/options.hpp>

namespace weirline {

// For map_bounded() and its other forms. These mean what they do in StageOptions and RunOptions.
struct MapOptions {
    Concurrency concurrency{};
    Buffer buffer{};
    bool blocking = false;
    std::optional<Rate> rate{};
    std::optional<Duration> timeout{};
    Retry retry{};
    std::vector<Limit> limits{};
    Priority priority = Priority::bulk;
    Footprint footprint{};

    Bytes memory = detail::default_memory();
    std::optional<Duration> deadline{};
    // The longest input that a form which collects its results takes.
    std::size_t max_results = 10'000'000;
    std::size_t threads = 0;
    std::shared_ptr<ManualClock> clock{};
    std::optional<Runtime> runtime{};
    std::function<CallEnd(const CallInfo&)> on_call{};
    // The first failure cancels the rest, and each of those has an error of the kind "cancelled".
    bool fail_fast = false;
};

}  // namespace weirline
