#include "nats/leases.hpp"

namespace weirline::stages {
namespace {

constexpr const char* done = "+ACK";
// Later than this process's last pull expires. NATS 2.9 would spend the delivery on that, and wait for
// ack_wait.
constexpr const char* given_back = R"(-NAK {"delay": 600000000})";
constexpr const char* in_progress = "+WPI";
// So that two renewals in a row can be late or lost.
constexpr int renewals_in_a_lease = 4;

}  // namespace

Leases::Leases(const NatsConnection& connection, Duration ack_wait)
    : connection_(connection),
      between_renewals_(ack_wait / renewals_in_a_lease),
      thread_([this](const std::stop_token& closing) { serve(closing); }) {}

Leases::~Leases() {
    thread_ = {};
    for (const auto& entry : held_) unsaid_.emplace_back(entry.second, given_back);
    say(unsaid_);
    if (connection_.is_up())
        natsConnection_FlushTimeout(connection_.core(), NatsConnection::request_milliseconds);
}

bool Leases::take(std::uint64_t sequence, std::string reply_subject) {
    const std::lock_guard lock(mutex_);
    return held_.insert_or_assign(sequence, std::move(reply_subject)).second;
}

void Leases::acknowledge(std::uint64_t sequence) {
    const std::lock_guard lock(mutex_);
    if (const auto entry = held_.extract(sequence)) unsaid_.emplace_back(std::move(entry.mapped()), done);
    has_words_.notify_one();
}

std::size_t Leases::count() {
    const std::lock_guard lock(mutex_);
    return held_.size();
}

void Leases::serve(const std::stop_token& closing) {
    for (TimePoint renewal = std::chrono::steady_clock::now() + between_renewals_;
         !closing.stop_requested();) {
        std::unique_lock lock(mutex_);
        has_words_.wait_until(lock, closing, renewal, [this] { return !unsaid_.empty(); });
        Words words = std::exchange(unsaid_, {});
        if (const TimePoint now = std::chrono::steady_clock::now(); now >= renewal) {
            renewal = now + between_renewals_;
            for (const auto& entry : held_) {
                if (connection_.is_up()) words.emplace_back(entry.second, in_progress);
            }
        }
        lock.unlock();
        say(words);
    }
}

void Leases::say(const Words& words) const {
    for (const auto& [subject, word] : words)
        natsConnection_PublishString(connection_.core(), subject.c_str(), word);
}

}  // namespace weirline::stages
