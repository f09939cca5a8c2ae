#pragma once

#include <weirline/detail/callback.hpp>
#include <weirline/quota.hpp>
#include <weirline/result.hpp>
#include <weirline/units.hpp>
#include <weirline/value.hpp>

#include <functional>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <utility>

namespace weirline {

class RateSharing;

namespace limits {
class KeyTable;
class Permit;
}  // namespace limits

// Holds all calls back once `after` in a row have failed with transient errors, and lets one probe
// through after each `pause`. Items wait for a probe to succeed, and fail once `give_up` has passed.
struct Breaker {
    std::size_t after = 20;
    Duration pause = std::chrono::seconds(2);
    Duration give_up = std::chrono::minutes(5);
};

// Who goes first at a shared limit and for the CPU. While both wait, bulk work still gets one call in five.
enum class Priority { bulk, interactive };
// How often in a row interactive work may go before bulk work that waits.
inline constexpr std::size_t most_passed_over = 4;

struct LimitOptions {
    std::string name{};  // For messages.
    std::optional<std::size_t> concurrency{};
    std::optional<Rate> rate{};
    std::optional<Breaker> breaker{};
    // How many callers may wait, for each key and each priority. A caller is one stage of one run, or one
    // map_bounded(), and its own buffer bounds its items. Once it has had a call it keeps its place for as
    // long as it has work. Any other's items fail at once, as "overloaded", while the queue is full.
    std::size_t queue = 1024;
    // If there is one, it keeps the rate and the pauses, together with other processes.
    std::shared_ptr<RateSharing> sharing{};
    std::optional<Quota> quota{};
};

// A place at a Limit, for a call that no stage makes. Destroying it gives the place back.
class [[nodiscard]] Permit {
public:
    explicit Permit(std::unique_ptr<limits::Permit> held);
    Permit(Permit&& other) noexcept;
    Permit& operator=(Permit&& other) noexcept;
    ~Permit();

    // These give the place back now, and tell the breaker how the call went.
    void succeed() noexcept;
    void fail() noexcept;

private:
    std::unique_ptr<limits::Permit> held_;
};

struct PermitOptions {
    // These end the wait, with an error of the kind "cancelled" or "timeout". Nothing is paid then.
    std::stop_token stop{};
    std::optional<Duration> timeout{};
    Priority priority = Priority::bulk;
    std::optional<std::string> key{};  // For the bounds that Limit::per() keeps for that key.
    double cost = 1;
};

class Limit;
namespace detail {
// `other`, with the keys and costs of `own` where that has any.
Limit counted_at(const Limit& own, Limit other);
}  // namespace detail

// A limit that stages share, in one run or in many. Copies are the same limit. Any thread may use it.
class Limit {
public:
    // Throws std::invalid_argument for a bound of 0.
    explicit Limit(LimitOptions options);

    // The same limit, kept apart for each key that `key_of` gives for a stage's inputs, of type T.
    template <class T, class KeyOf>
    [[nodiscard]] Limit per(KeyOf key_of) const {
        Limit keyed = *this;
        keyed.key_of_ = [key_of = std::move(key_of)](const Value& item) {
            return std::string(key_of(held<T>(item)));
        };
        return keyed;
    }

    // The same limit, where each input counts against the rate for what `cost_of` says and not for 1.
    template <class T, class CostOf>
    [[nodiscard]] Limit cost(CostOf cost_of) const {
        Limit weighed = *this;
        weighed.cost_of_ = [cost_of = std::move(cost_of)](const Value& item) {
            return static_cast<double>(cost_of(held<T>(item)));
        };
        return weighed;
    }

    // The same limit, where `actual_of` says what a call has really cost. It gets what the stage's worker
    // gives to Call::settle_cost(), of type T. The rate and the quota are corrected by it. If it throws, the
    // cost stands.
    template <class T, class ActualOf>
    [[nodiscard]] Limit actual(ActualOf actual_of) const {
        Limit settled = *this;
        settled.actual_of_ = [actual_of = std::move(actual_of)](const Value& answer) {
            return static_cast<double>(actual_of(held<T>(answer)));
        };
        return settled;
    }

    // For a limit with a quota: goes on from what the ledger has, and keeps it up to date.
    void keep_quota_in(std::shared_ptr<QuotaLedger> ledger) const;
    std::optional<QuotaReport> quota() const;

    // Waits in the same line as the stages do, without a thread, and calls `done(Result<Permit>)`. A full
    // queue answers "overloaded", and a spent quota "quota". The callback must be brief, and must neither
    // wait nor throw.
    template <class Callback>
    void acquire(PermitOptions options, Callback done) const {
        start_acquiring(std::move(options), detail::callback_of<Result<Permit>>(std::move(done)));
    }

    // These turn a bound for every key, in runs under way too. They throw std::invalid_argument for 0.
    void set_concurrency(std::size_t calls) const;
    void set_rate(Rate rate) const;

    // As it was made.
    const LimitOptions& options() const { return *options_; }
    bool is_keyed() const { return bool(key_of_); }
    bool is_weighed() const { return bool(cost_of_); }
    bool has_actual() const { return bool(actual_of_); }
    // The calls under way, the callers that wait, and the keys that the limit remembers.
    std::size_t calls() const;
    std::size_t waiting() const;
    std::size_t keys() const;

    friend bool operator==(const Limit& left, const Limit& right) { return left.table_ == right.table_; }

private:
    friend class limits::KeyTable;
    friend Limit detail::counted_at(const Limit& own, Limit other);

    void start_acquiring(PermitOptions options, std::function<void(Result<Permit>)> done) const;

    template <class T>
    static const T& held(const Value& item) {
        if constexpr (std::is_same_v<T, Value>) {
            return item;
        } else {
            return item.as<T>();
        }
    }

    std::shared_ptr<const LimitOptions> options_;
    std::shared_ptr<limits::KeyTable> table_;
    std::function<std::string(const Value&)> key_of_;
    std::function<double(const Value&)> cost_of_;
    std::function<double(const Value&)> actual_of_;
};

}  // namespace weirline
