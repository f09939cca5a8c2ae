#pragma once

#include "crawl/visit.hpp"

#include <algorithm>

namespace weirline::stages {

// Says when one origin may get its next request.
class Host {
public:
    enum class Rules { unasked, asked, known, unreachable };

    Host(std::int64_t host_number, std::size_t most_calls) : number(host_number), most_calls_(most_calls) {}

    // TimePoint::max() if it has to wait for a call to end.
    TimePoint free_at() const {
        const std::size_t most = rules == Rules::known && robots.delay() == Duration() ? most_calls_ : 1;
        return calls_.size() < most ? not_before_ : TimePoint::max();
    }

    // A level waits for the ones above it, so that each page is found by its shortest way. It does not wait
    // long for a slow page.
    TimePoint level_open_at(std::int64_t depth) const {
        constexpr std::chrono::seconds patience(2);
        TimePoint open = TimePoint::min();
        for (const Turn& call : calls_)
            open = call.depth < depth ? std::max(open, call.began + patience) : open;
        return open;
    }

    void begin(const Visit& visit, TimePoint now) { calls_.push_back({&visit, visit.link.depth, now}); }
    void end(const Visit& visit, TimePoint now) {
        std::erase_if(calls_, [&](const Turn& call) { return call.visit == &visit; });
        if (visit.needs_request) not_before_ = now + robots.delay();
    }

    const std::int64_t number;
    bool has_turn = false;  // It is in the frontier's round of hosts.
    Rules rules = Rules::unasked;
    TimePoint rules_time{};
    Robots robots;
    Link robots_link;  // Where its robots.txt is asked for next.

private:
    struct Turn {
        const Visit* visit;
        std::int64_t depth;
        TimePoint began;
    };

    const std::size_t most_calls_;
    std::vector<Turn> calls_;
    TimePoint not_before_ = TimePoint::min();
};

}  // namespace weirline::stages
