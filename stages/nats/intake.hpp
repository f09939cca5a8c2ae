#pragma once

#include "nats/leases.hpp"

#include <deque>

namespace weirline::stages {

struct Delivery {
    NatsMessage message;
    std::uint64_t sequence = 0;
    std::uint64_t times_delivered = 0;
    std::int64_t stored_ns = 0;  // Rises with the sequence, and goes on rising if the stream is made anew.
    std::string place;           // The same for each delivery, and for no other message of any stream.
};

// Pulls messages from a consumer, a few at a time, and takes their leases as they arrive. The library's own
// fetch is not used: it leaves late messages where no lease is kept for them.
class Intake {
public:
    Intake(const NatsConnection& connection, std::string stream, const char* consumer, Leases& leases);
    // What is on its way still arrives, so that the leases can give it back.
    ~Intake();

    // Asks for more only when none is left. Empty if none came in time, also in an outage.
    std::optional<Delivery> next(Duration patience, const std::stop_token& stop);

private:
    void ask(TimePoint now);
    void receive();
    void accept(NatsMessage message);

    const NatsConnection& connection_;
    const std::string stream_;
    const std::string pull_subject_;
    Leases& leases_;
    std::string inbox_;
    Handle<natsSubscription, natsSubscription_Destroy> subscription_;

    std::mutex mutex_;
    std::condition_variable_any changed_;
    std::deque<Delivery> arrived_;
    TimePoint last_arrival_;
    std::size_t at_once_ = 1;
    std::uint64_t pulls_ = 0;
    std::size_t awaited_ = 0;  // Of the latest pull.
    TimePoint next_pull_;
    std::atomic<bool> closing_{false};
    std::jthread thread_;
};

}  // namespace weirline::stages
