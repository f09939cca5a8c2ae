#pragma once

#include <weirline/quota.hpp>

#include <memory>
#include <mutex>
#include <string>

namespace weirline::limits {

// What one limit has spent. It has a lock of its own, under which no other is taken.
class QuotaAccount {
public:
    using WallTime = std::chrono::system_clock::time_point;

    enum class Verdict {
        reserved,
        wait,  // Calls under way may cost less than they have reserved.
        spent,
        never,   // The cost is above the whole quota.
        broken,  // The ledger cannot be written.
    };

    struct Reservation {
        double cost = 0;
        std::int64_t window = 0;
    };

    explicit QuotaAccount(const Quota& quota) : quota_(quota) {}

    // Takes up what the ledger has. Throws what that throws.
    void keep_in(std::shared_ptr<QuotaLedger> ledger);
    Verdict reserve(double cost, WallTime now, Reservation& reservation);
    // Once for each reservation.
    void settle(const Reservation& reservation, double actual) noexcept;

    QuotaReport report(WallTime now) const;
    std::string trouble() const;

private:
    // When the period that holds `now` begins and ends, as Unix times.
    std::pair<std::int64_t, std::int64_t> window_at(WallTime now) const;
    bool save() noexcept;

    const Quota quota_;
    mutable std::mutex mutex_;
    std::shared_ptr<QuotaLedger> ledger_;
    Spending spending_;
    std::size_t unsettled_ = 0;
    std::string trouble_;
};

}  // namespace weirline::limits
