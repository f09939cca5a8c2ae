#include "quota_account.hpp"

#include <weirline/error.hpp>

namespace weirline::limits {
namespace {

// Sums of decimal fractions, such as prices, are not exact.
constexpr double rounding_share = 1e-12;

}  // namespace

std::pair<std::int64_t, std::int64_t> QuotaAccount::window_at(WallTime now) const {
    using namespace std::chrono;
    const auto unix_time = [](auto time) { return floor<seconds>(time).time_since_epoch().count(); };
    if (quota_.is_monthly) {
        const year_month_day day(floor<days>(now));
        const year_month month = day.year() / day.month();
        return {unix_time(sys_days(month / 1)), unix_time(sys_days((month + months(1)) / 1))};
    }
    if (!quota_.per) return {0, 0};
    const std::int64_t length = std::max<std::int64_t>(ceil<seconds>(*quota_.per).count(), 1);
    const std::int64_t start = unix_time(now) / length * length;
    return {start, start + length};
}

void QuotaAccount::keep_in(std::shared_ptr<QuotaLedger> ledger) {
    const std::lock_guard lock(mutex_);
    spending_ = ledger->load();
    ledger_ = std::move(ledger);
    trouble_.clear();
}

bool QuotaAccount::save() noexcept try {
    if (ledger_) ledger_->save(spending_);
    return true;
} catch (...) {
    trouble_ = current_error().message;
    return false;
}

QuotaAccount::Verdict QuotaAccount::reserve(double cost, WallTime now, Reservation& reservation) {
    if (cost > quota_.amount) return Verdict::never;
    const std::lock_guard lock(mutex_);
    // A clock that is set back gives nothing back.
    if (const std::int64_t window = window_at(now).first; window > spending_.window) spending_ = {0, window};
    if (spending_.spent + cost > quota_.amount * (1 + rounding_share))
        return unsettled_ > 0 ? Verdict::wait : Verdict::spent;
    spending_.spent += cost;
    if (!save()) return Verdict::broken;
    ++unsettled_;
    reservation = {cost, spending_.window};
    return Verdict::reserved;
}

void QuotaAccount::settle(const Reservation& reservation, double actual) noexcept {
    const std::lock_guard lock(mutex_);
    --unsettled_;
    // What was reserved in an earlier period is not this one's to give back.
    if (actual == reservation.cost || (reservation.window != spending_.window && actual < reservation.cost))
        return;
    spending_.spent = std::max(spending_.spent + actual - reservation.cost, 0.0);
    save();
}

QuotaReport QuotaAccount::report(WallTime now) const {
    const std::lock_guard lock(mutex_);
    const auto [start, end] = window_at(now);
    QuotaReport report{quota_.amount, start > spending_.window ? 0 : spending_.spent};
    if (end > 0) report.renews_at = WallTime(std::chrono::seconds(end));
    return report;
}

std::string QuotaAccount::trouble() const {
    const std::lock_guard lock(mutex_);
    return trouble_;
}

}  // namespace weirline::limits
