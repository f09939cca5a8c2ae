#include "key_table.hpp"

#include <weirline/error.hpp>
#include <weirline/suggest.hpp>

#include <cmath>

namespace weirline {
namespace limits {
namespace {

constexpr std::size_t shortest_sweep_interval = 256;
constexpr std::size_t most_keys = 1'000'000;
// Past this many keys, the failures of one that no item refers to are forgotten too.
constexpr std::size_t most_keys_with_failures = 10'000;
constexpr std::size_t longest_key = 4096;

LimitOptions checked(LimitOptions options) {
    const auto require = [&](bool holds, const std::string& what) {
        if (!holds) throw std::invalid_argument("the limit " + in_quotes(options.name) + " needs " + what);
    };
    require(options.concurrency.value_or(1) > 0, "a concurrency of at least 1");
    require(!options.rate || options.rate->is_valid(), "a rate above 0 and a burst of at least 1");
    require(!options.breaker || (options.breaker->after > 0 && options.breaker->pause > Duration()),
            "a breaker whose \"after\" and \"pause\" are above 0");
    require(!options.quota || options.quota->amount >= 0, "a quota from 0 up");
    return options;
}

}  // namespace

KeyTable::KeyTable(std::shared_ptr<const LimitOptions> options)
    : options_(std::move(options)),
      bounds_{options_->concurrency.value_or(no_bound), options_->rate},
      quota_(options_->quota ? std::make_shared<QuotaAccount>(*options_->quota) : nullptr),
      unkeyed_(std::make_shared<KeyLimiter>(options_, bounds_, "", quota_)),
      finds_until_sweep_(shortest_sweep_interval) {}

Demand KeyTable::demand_of(const Limit& limit, const Value& item, TimePoint now) {
    KeyTable& table = *limit.table_;
    const double cost = limit.cost_of_ ? limit.cost_of_(item) : 1;
    if (!std::isfinite(cost) || cost < 0) throw StageError("limit", "a call's cost is a number from 0 up");
    return {limit.key_of_ ? table.find(limit.key_of_(item), now) : table.unkeyed_, cost, limit.has_actual()};
}

std::optional<double> KeyTable::actual_of(const Limit& limit, const Value& answer) {
    if (!limit.actual_of_) return std::nullopt;
    const double actual = limit.actual_of_(answer);
    if (!std::isfinite(actual) || actual < 0)
        throw StageError("limit", "a call's cost is a number from 0 up");
    return actual;
}

LimitReport KeyTable::describe(const Limit& limit) {
    const KeyTable& table = *limit.table_;
    const std::lock_guard lock(table.mutex_);
    LimitReport report;
    report.name = table.options_->name;
    if (table.bounds_.concurrency < no_bound) report.concurrency = table.bounds_.concurrency;
    report.rate = table.bounds_.rate;
    report.keys = table.keyed_.size();
    report.has_breaker = table.options_->breaker.has_value();
    report.quota = limit.quota();
    table.unkeyed_->describe(report);
    for (const auto& entry : table.keyed_) entry.second->describe(report);
    return report;
}

std::shared_ptr<KeyLimiter> KeyTable::find(std::string key, TimePoint now) {
    if (key.size() > longest_key) {
        throw StageError("limit", "a key of the limit " + in_quotes(options_->name) + " is longer than " +
                                      to_string(Bytes{longest_key}));
    }
    const std::lock_guard lock(mutex_);
    if (const auto found = keyed_.find(key); found != keyed_.end()) return found->second;
    if (--finds_until_sweep_ == 0) sweep(now);
    if (keyed_.size() >= most_keys) {
        throw StageError("limit", "the limit " + in_quotes(options_->name) + " has " +
                                      std::to_string(most_keys) + " keys that are still in use");
    }
    auto made = std::make_shared<KeyLimiter>(options_, bounds_, key, quota_);
    return keyed_.emplace(std::move(key), std::move(made)).first->second;
}

void KeyTable::sweep(TimePoint now) {
    const bool crowded = keyed_.size() > most_keys_with_failures;
    std::erase_if(keyed_, [&](const auto& entry) {
        const std::shared_ptr<KeyLimiter>& limiter = entry.second;
        return limiter.use_count() == 1 && !limiter->is_owed(now) &&
               (crowded || !limiter->remembers_failures());
    });
    finds_until_sweep_ = std::max(shortest_sweep_interval, keyed_.size() / 2);
}

void KeyTable::retune(const LimitOptions& changes) {
    const std::lock_guard lock(mutex_);
    bounds_.concurrency = changes.concurrency.value_or(bounds_.concurrency);
    if (changes.rate) bounds_.rate = changes.rate;
    unkeyed_->retune(bounds_);
    for (const auto& entry : keyed_) entry.second->retune(bounds_);
}

std::size_t KeyTable::sum(std::size_t (KeyLimiter::*count)() const) const {
    const std::lock_guard lock(mutex_);
    std::size_t total = std::invoke(count, unkeyed_);
    for (const auto& entry : keyed_) total += std::invoke(count, entry.second);
    return total;
}

std::size_t KeyTable::size() const {
    const std::lock_guard lock(mutex_);
    return keyed_.size();
}

}  // namespace limits

Limit::Limit(LimitOptions options)
    : options_(std::make_shared<const LimitOptions>(limits::checked(std::move(options)))),
      table_(std::make_shared<limits::KeyTable>(options_)) {}

void Limit::set_concurrency(std::size_t calls) const {
    table_->retune(limits::checked({.name = options_->name, .concurrency = calls}));
}

void Limit::set_rate(Rate rate) const {
    table_->retune(limits::checked({.name = options_->name, .rate = rate}));
}

Limit detail::counted_at(const Limit& own, Limit other) {
    if (own.key_of_) other.key_of_ = own.key_of_;
    if (own.cost_of_) other.cost_of_ = own.cost_of_;
    if (own.actual_of_) other.actual_of_ = own.actual_of_;
    return other;
}

void Limit::keep_quota_in(std::shared_ptr<QuotaLedger> ledger) const {
    if (table_->quota() == nullptr)
        throw std::invalid_argument("the limit " + in_quotes(options_->name) + " has no quota");
    table_->quota()->keep_in(std::move(ledger));
}

std::optional<QuotaReport> Limit::quota() const {
    if (table_->quota() == nullptr) return std::nullopt;
    return table_->quota()->report(std::chrono::system_clock::now());
}

std::size_t Limit::calls() const { return table_->sum(&limits::KeyLimiter::calls); }
std::size_t Limit::waiting() const { return table_->sum(&limits::KeyLimiter::waiting); }
std::size_t Limit::keys() const { return table_->size(); }

}  // namespace weirline
