#pragma once

#include <weirline/options.hpp>
#include <weirline/report.hpp>

namespace weirline::detail {

// Where a run meets its host's threads: an inlet or an outlet. It serves one run, which never calls it
// under the run's own lock.
class Port {
public:
    virtual ~Port() = default;

    // Throws std::invalid_argument if it has had a run before.
    virtual void attach() = 0;
    // An inlet takes no more items.
    virtual void drain() {}
    virtual void resize(Buffer buffer) = 0;
    // Adds what it holds to a report.
    virtual void describe(ItemCounts& /*items*/, StageReport& /*row*/) const {}
    // The run has ended, or will never begin.
    virtual void detach(const Report& report) = 0;
};

}  // namespace weirline::detail
