#pragma once

// How a limit's rate is kept together with other processes.

#include <weirline/units.hpp>

#include <functional>
#include <memory>
#include <stop_token>
#include <string>

namespace weirline {

// One key's share. These are called under locks, so they never wait.
class SharedRate {
public:
    virtual ~SharedRate() = default;

    // When a call of this cost may start. TimePoint::max() if that is not known yet; it then wakes.
    virtual TimePoint ready_at(double cost, TimePoint now) = 0;
    // That call starts.
    virtual void take(double cost, TimePoint now) = 0;
    // For every process.
    virtual void pause_until(TimePoint time) = 0;
};

class RateSharing {
public:
    virtual ~RateSharing() = default;

    // At the start of each run that uses the limit. It may wait, and an exception fails the run.
    virtual void open(const std::stop_token& cancelled) = 0;
    // Call `wake` under no lock that the share's own functions take.
    virtual std::shared_ptr<SharedRate> share_of(const std::string& key, std::function<void()> wake) = 0;
};

}  // namespace weirline
