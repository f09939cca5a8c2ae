#pragma once

#include "edge.hpp"
#include "limits/retry_policy.hpp"

#include <list>
#include <map>

namespace weirline::engine {

// Where the inputs of a stage with limits wait, with no slot. New ones keep their edge's credit, and
// stand in one lane for each set of keys, so a blocked key costs one look however many wait for it.
class Lobby {
public:
    struct Guest {
        Item item;
        limits::Ticket ticket;
    };
    using Lanes = std::map<std::vector<const limits::Turnstile*>, std::list<Guest>>;
    // Each lane, by the sequence of its first guest.
    using Heads = std::map<std::uint64_t, Lanes::iterator>;
    using Retries = std::multimap<TimePoint, Guest>;

    Lobby(bool keeps_order, std::size_t most_retries)
        : keeps_order_(keeps_order), most_retries_(most_retries) {}

    void arrive(Guest guest);
    bool has_new() const { return !heads_.empty(); }
    Heads& heads() { return heads_; }
    static Guest& guest_at(Heads::iterator head) { return head->second->second.front(); }
    const Guest& oldest() const { return heads_.begin()->second->second.front(); }
    Guest take(Heads::iterator head);

    bool takes_retry() const { return retries_.size() < most_retries_; }
    void queue_retry(Guest guest);
    bool has_retries() const { return !retries_.empty(); }
    Retries& retries() { return retries_; }
    Guest take(Retries::iterator retry);
    std::size_t retry_bytes() const { return retry_bytes_; }
    RetryReport retry_queue() const { return {most_retries_, peak_retries_, retries_.size()}; }

private:
    const bool keeps_order_;
    const std::size_t most_retries_;
    Lanes lanes_;
    Heads heads_;
    Retries retries_;
    std::size_t retry_bytes_ = 0;
    std::size_t peak_retries_ = 0;
};

}  // namespace weirline::engine
