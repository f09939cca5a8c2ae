#pragma once

#include "limit_waiter.hpp"

#include <string>
#include <unordered_map>

namespace weirline::limits {

// A limit's limiters, one for each key. Those that no item refers to and that owe nothing are dropped.
class KeyTable {
public:
    explicit KeyTable(std::shared_ptr<const LimitOptions> options);

    // Runs the limit's functions on the item, so no stage's lock may be held. Throws what they throw.
    static Demand demand_of(const Limit& limit, const Value& item, TimePoint now);
    // The same for what a call has really cost. Empty if the limit has no such function.
    static std::optional<double> actual_of(const Limit& limit, const Value& answer);
    static LimitReport describe(const Limit& limit);

    // Takes the concurrency and the rate that `changes` has.
    void retune(const LimitOptions& changes);
    std::size_t sum(std::size_t (KeyLimiter::*count)() const) const;
    std::size_t size() const;
    QuotaAccount* quota() const { return quota_.get(); }

private:
    std::shared_ptr<KeyLimiter> find(std::string key, TimePoint now);
    void sweep(TimePoint now);

    const std::shared_ptr<const LimitOptions> options_;
    Bounds bounds_;
    const std::shared_ptr<QuotaAccount> quota_;
    const std::shared_ptr<KeyLimiter> unkeyed_;
    mutable std::mutex mutex_;
    std::unordered_map<std::string, std::shared_ptr<KeyLimiter>> keyed_;
    std::size_t finds_until_sweep_;
};

}  // namespace weirline::limits
