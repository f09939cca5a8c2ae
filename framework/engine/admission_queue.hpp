#pragma once

#include "block.hpp"

#include <weirline/report.hpp>

#include <list>
#include <map>

namespace weirline::engine {

// The inputs that wait for a stage's call policy outside its edge, and hold no slot. Each has its ticket.
class AdmissionQueue {
public:
    explicit AdmissionQueue(std::size_t most_retries) : most_retries_(most_retries) {}

    bool empty() const { return heads_.empty() && retries_.empty(); }

    // New inputs whose keys a limit has refused, so that others can pass. They keep their edge's credit.
    // There is a lane for each set of keys, so a blocked key costs one look however many wait for it.
    bool has_new() const { return !heads_.empty(); }
    bool has_lane_for(const Item& input) const { return has_new() && lanes_.contains(keys_of(input)); }
    void add_new(Item input);
    // Offers each lane's first input, the oldest first, until `admit` takes one or `is_hopeless` says so.
    std::optional<Item> take_new(const std::function<bool(Item&)>& admit,
                                 const std::function<bool()>& is_hopeless);

    // Inputs whose call has failed, by the time of their next attempt.
    bool has_retries() const { return !retries_.empty(); }
    bool takes_retry() const { return retries_.size() < most_retries_; }
    void add_retry(Item input);
    // Offers them in that order, up to the first that is not due.
    std::optional<Item> take_retry(TimePoint now, const std::function<bool(Item&)>& admit,
                                   const std::function<bool()>& is_hopeless);

    // These take out the inputs whose requests are cancelled.
    void take_cancelled_new(std::vector<Item>& taken);
    void take_cancelled_retries(std::vector<Item>& taken);

    std::size_t retry_bytes() const { return retry_bytes_; }
    RetryReport report() const { return {most_retries_, peak_retries_, retries_.size()}; }

private:
    using Keys = std::vector<const limits::KeyLimiter*>;
    using Lanes = std::map<Keys, std::list<std::pair<std::uint64_t, Item>>>;

    static Keys keys_of(const Item& input);

    const std::size_t most_retries_;
    Lanes lanes_;
    std::map<std::uint64_t, Lanes::iterator> heads_;  // Each lane, by the age of its first input.
    std::uint64_t arrivals_ = 0;
    std::multimap<TimePoint, Item> retries_;
    std::size_t retry_bytes_ = 0;
    std::size_t peak_retries_ = 0;
};

}  // namespace weirline::engine
