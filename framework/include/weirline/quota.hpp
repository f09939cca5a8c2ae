#pragma once

#include <weirline/units.hpp>

#include <chrono>
#include <optional>

namespace weirline {

// The most that a limit's calls may cost together, over all its keys. A call reserves its cost, and does not
// start if that would pass the quota. Its run then finishes what is under way, and ends with Status::quota.
struct Quota {
    double amount = 0;
    // It starts again at each multiple of this, counted from 1970 in UTC, so a day begins at midnight there.
    std::optional<Duration> per{};
    bool is_monthly = false;  // In place of `per`: on the first of each month.
};

// What has been spent, with the reservations of the calls under way.
struct Spending {
    double spent = 0;
    std::int64_t window = 0;  // The Unix time at which its period began. 0 if there is only one.
};

// Keeps a quota's spending beyond the process. These are called under the quota's lock, and may throw.
class QuotaLedger {
public:
    virtual ~QuotaLedger() = default;
    virtual Spending load() = 0;
    // Before each call starts, and after it has been settled.
    virtual void save(const Spending& spending) = 0;
};

struct QuotaReport {
    double amount = 0;
    double spent = 0;
    std::optional<std::chrono::system_clock::time_point> renews_at{};

    double left() const { return amount > spent ? amount - spent : 0; }
};

}  // namespace weirline
