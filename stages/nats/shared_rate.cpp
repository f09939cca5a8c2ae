// A limit's rate and pauses, kept together with other processes. A process starts calls only within the
// stretch of time that it has reserved, so what it does not use is lost, not saved.

#include "nats/message.hpp"
#include "nats/nats.hpp"
#include "nats/rate_book.hpp"

#include <weirline/digest.hpp>
#include <weirline/rate_sharing.hpp>

#include <condition_variable>
#include <deque>
#include <map>
#include <thread>

namespace weirline::stages {
namespace {

using namespace std::chrono_literals;

// A stretch holds several calls only where a request for each would be too slow.
constexpr Duration longest_stretch = 30ms;
constexpr Duration least_slack = 2ms;

constexpr Duration between_tries = 50ms;

class NatsRates;

struct Share final : SharedRate, std::enable_shared_from_this<Share> {
    Share(NatsRates& all, std::string own_key, std::function<void()> on_news)
        : rates(all), key(std::move(own_key)), wake(std::move(on_news)) {}

    TimePoint ready_at(double cost, TimePoint now) override;
    void take(double cost, TimePoint now) override;
    void pause_until(TimePoint time) override;

    NatsRates& rates;
    const std::string key;
    const std::function<void()> wake;

    // Guarded by the mutex of `rates`.
    TimePoint next{};  // What is left of its stretch.
    TimePoint end{};
    Duration used{};
    Duration wanted{};
    std::optional<TimePoint> unsaid_pause;
    std::uint64_t pauses_heard = 0;
    bool is_queued = false;
};

class NatsRates final : public RateSharing {
public:
    NatsRates(NatsAccess access, const LimitOptions& limit)
        : access_(std::move(access)), name_(to_hex(digest_of({limit.name}))), rate_(*limit.rate) {}

    void open(const std::stop_token& cancelled) override {
        const std::lock_guard lock(opening_);
        note(std::nullopt);
        if (thread_.joinable()) return;
        pauses_.reset();
        book_.reset();
        connection_.emplace(access_, cancelled);
        book_.emplace(*connection_, name_ + ".clock", cancelled);
        natsSubscription* made = nullptr;
        connection_->insist("hear of pauses", cancelled, [&](jsErrCode&) {
            return natsConnection_SubscribeSync(&made, connection_->core(), subject().c_str());
        });
        pauses_.reset(made);
        connection_->insist("share a rate", cancelled,
                            [this](jsErrCode&) { return book_->knows_clock() ? NATS_OK : NATS_TIMEOUT; });
        listener_ = std::jthread([this](const std::stop_token& closing) { listen(closing); });
        thread_ = std::jthread([this](const std::stop_token& closing) { serve(closing); });
    }

    std::shared_ptr<SharedRate> share_of(const std::string& key, std::function<void()> wake) override {
        auto share = std::make_shared<Share>(*this, name_ + "." + to_hex(digest_of({key})), std::move(wake));
        const std::lock_guard lock(mutex);
        if (shares_.size() >= next_sweep_) {
            std::erase_if(shares_, [](const auto& entry) { return entry.second.expired(); });
            next_sweep_ = 2 * shares_.size() + 1;
        }
        shares_[share->key] = share;
        return share;
    }

    Duration time_for(double cost) const {
        return Duration(static_cast<Duration::rep>(
            std::min(cost / rate_.a_second() * 1e9, static_cast<double>(forever.count()))));
    }

    // The caller holds the mutex.
    void enqueue(Share& share) {
        if (!std::exchange(share.is_queued, true)) queue_.push_back(share.shared_from_this());
        has_work_.notify_one();
    }

    std::mutex mutex;

private:
    std::string subject() const { return "weirline-pause." + name_; }

    // What is paused is no longer in the stretches that were handed out before.
    void listen(const std::stop_token& closing) {
        while (!closing.stop_requested()) {
            natsMsg* heard = nullptr;
            const natsStatus status = natsSubscription_NextMsg(&heard, pauses_.get(), between_tries / 1ms);
            if (status != NATS_OK && status != NATS_TIMEOUT) sleep_unless(closing, between_tries);
            if (const NatsMessage message(heard); message) {
                std::unique_lock lock(mutex);
                const auto found = shares_.find(std::string(data_of(heard)));
                if (const auto share = found == shares_.end() ? nullptr : found->second.lock()) {
                    share->end = share->next = {};
                    ++share->pauses_heard;
                }
            }
        }
    }

    void note(std::optional<Error> failure) {
        const std::lock_guard lock(mutex);
        failure_ = std::move(failure);
    }

    std::optional<TimePoint> reserve(const std::string& key, TimePoint earliest, Duration length,
                                     const std::stop_token& closing) {
        try {
            return book_->reserve(key, earliest, length, closing);
        } catch (...) {
            note(current_error());
            return std::nullopt;
        }
    }

    void serve(const std::stop_token& closing) {
        std::unique_lock lock(mutex);
        while (has_work_.wait(lock, closing, [this] { return !queue_.empty(); }) &&
               !closing.stop_requested()) {
            const std::shared_ptr<Share> share = std::move(queue_.front());
            queue_.pop_front();
            const std::optional<TimePoint> pause = share->unsaid_pause;
            const Duration length = pause ? Duration() : share->wanted;
            const std::uint64_t pauses_heard = share->pauses_heard;
            lock.unlock();
            const std::optional<TimePoint> start =
                reserve(share->key, pause.value_or(TimePoint()), length, closing);
            if (!start) sleep_unless(closing, between_tries);
            if (start && pause)
                natsConnection_PublishString(connection_->core(), subject().c_str(), share->key.c_str());
            lock.lock();
            share->is_queued = false;
            if (start && share->unsaid_pause == pause) share->unsaid_pause.reset();
            if (start && !pause && pauses_heard == share->pauses_heard)
                std::tie(share->next, share->end) = std::pair(*start, *start + length);
            if (share->unsaid_pause) enqueue(*share);
            lock.unlock();
            share->wake();
            lock.lock();
        }
    }

    const NatsAccess access_;
    const std::string name_;
    const Rate rate_;
    std::mutex opening_;
    std::optional<NatsConnection> connection_;
    std::optional<RateBook> book_;
    Handle<natsSubscription, natsSubscription_Destroy> pauses_;

    std::condition_variable_any has_work_;
    std::deque<std::shared_ptr<Share>> queue_;
    std::map<std::string, std::weak_ptr<Share>> shares_;
    std::size_t next_sweep_ = 1;
    std::optional<Error> failure_;

    std::jthread listener_;
    std::jthread thread_;
};

TimePoint Share::ready_at(double cost, TimePoint now) {
    const Duration owed = rates.time_for(cost);
    const std::lock_guard lock(rates.mutex);
    // A late timer is made up for as by a local rate.
    const TimePoint start = std::max(next, now - std::max(owed / 2, least_slack));
    if (!unsaid_pause && start + owed <= end) return start;
    if (!is_queued) {
        const Duration fitting = std::min(2 * std::exchange(used, {}), longest_stretch);
        wanted = owed == Duration() ? owed : owed * std::max<Duration::rep>(fitting / owed, 1);
        rates.enqueue(*this);
    }
    return TimePoint::max();
}

void Share::take(double cost, TimePoint now) {
    const Duration owed = rates.time_for(cost);
    const std::lock_guard lock(rates.mutex);
    next = std::max(next, now - std::max(owed / 2, least_slack)) + owed;
    used += owed;
}

void Share::pause_until(TimePoint time) {
    const std::lock_guard lock(rates.mutex);
    unsaid_pause = std::max(time, unsaid_pause.value_or(time));
    rates.enqueue(*this);
}

}  // namespace

std::shared_ptr<RateSharing> share_rate_on_nats(const Config& shared, const LimitOptions& limit) {
    NatsAccess access;
    if (shared.kind == Config::Kind::map) {
        nats_access_options<NatsAccess>().read(shared, access, R"("shared")");
    } else {
        read_config(shared, access.url);
    }
    if (const std::string problem = access.problem(); !problem.empty()) throw ConfigError(shared, problem);
    return std::make_shared<NatsRates>(std::move(access), limit);
}

}  // namespace weirline::stages
