#pragma once

#include <weirline/call.hpp>

#include <mutex>
#include <unordered_map>

namespace weirline::stages {

// Keeps the work in flight to what an embeddings service can answer well within the timeout. A local server
// takes one request at a time, so the last of many would time out in its queue. Any thread may call.
//
// The service's throughput is the work it has finished, divided by the time in which it had any. Until that
// is known, one request goes alone.
class RequestWindow {
public:
    struct Request {
        std::size_t id = 0;  // The same for each of its attempts.
        // A service's time may go by either.
        std::size_t texts = 0;
        std::size_t tokens = 0;
    };
    enum class Outcome { success, rejection, server_error, timeout, other_transient };

    // Without `limits_load`, every request may enter.
    RequestWindow(Duration timeout, bool limits_load) : timeout_(timeout), limits_load_(limits_load) {}

    // If it says yes, leave() follows. If not, the call is woken when it should ask again.
    bool try_enter(const Request& request, Call& call);
    void leave(const Request& request, Outcome outcome);

    // It falls when a request times out, and rises again when the service is quick.
    std::size_t most_texts() const;
    // How often that request has been answered with 500.
    std::size_t server_errors(std::size_t id) const;

private:
    // Of a request that may be tried again, perhaps in another slot.
    struct Failures {
        std::size_t server_errors = 0;
        std::size_t timeouts = 0;
        std::uint64_t successes = 0;  // The service's, as of the latest.
    };

    bool has_room_for(const Request& request) const;
    double window_for(double finished) const;
    void advance_to(TimePoint now);
    void note_success(const Request& request);
    void note_failure(const Request& request, Outcome outcome);

    const Duration timeout_;
    const bool limits_load_;
    mutable std::mutex mutex_;
    std::size_t texts_in_flight_ = 0;
    std::size_t tokens_in_flight_ = 0;
    std::vector<Waker> waiters_;

    // These three fade together, so that the throughput is a recent one.
    double finished_texts_ = 0;
    double finished_tokens_ = 0;
    Duration busy_{};
    TimePoint counted_until_;

    std::size_t most_texts_ = no_bound;
    std::uint64_t successes_ = 0;
    std::unordered_map<std::size_t, Failures> failures_;
};

}  // namespace weirline::stages
