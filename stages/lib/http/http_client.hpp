#pragma once

#include "lib/http/http_loop.hpp"

#include <weirline/options.hpp>

#include <deque>

namespace weirline::stages {

// A stage's I/O threads. One keeps about four cores fed. Each slot stays with one, which has its connection.
class HttpClient {
public:
    HttpClient(const HttpSettings& settings, std::size_t connections, std::size_t core_total = core_count()) {
        constexpr std::size_t most_threads = 16;
        const std::size_t threads =
            std::clamp<std::size_t>(std::min(core_total, connections) / 4, 1, most_threads);
        for (std::size_t index = 0; index < threads; ++index)
            loops_.emplace_back(settings, (connections + threads - 1 - index) / threads);
    }

    // Any thread may call.
    HttpLoop& next_loop() { return loops_[taken_++ % loops_.size()]; }

private:
    std::deque<HttpLoop> loops_;
    std::atomic<std::size_t> taken_{0};
};

}  // namespace weirline::stages
