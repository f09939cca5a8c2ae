#include "limits/quota_account.hpp"

#include <catch2/catch.hpp>

TEST_CASE("a quota is renewed with each period, and a clock that is set back gives nothing back") {
    using namespace std::chrono;
    using Account = weirline::limits::QuotaAccount;
    const bool is_monthly = GENERATE(false, true);
    Account account(is_monthly ? weirline::Quota{.amount = 10, .is_monthly = true}
                               : weirline::Quota{10, hours(24)});
    const auto midnight = sys_days(2027y / March / 1);
    weirline::limits::QuotaAccount::Reservation held;
    CHECK(account.reserve(11, midnight - 1s, held) == Account::Verdict::never);
    REQUIRE(account.reserve(8, midnight - 1s, held) == Account::Verdict::reserved);
    CHECK(account.reserve(8, midnight - 1s, held) == Account::Verdict::wait);
    account.settle(held, 3);
    CHECK(account.reserve(8, midnight - 1s, held) == Account::Verdict::spent);
    CHECK(account.report(midnight - 1s).renews_at == midnight);
    REQUIRE(account.reserve(8, midnight, held) == Account::Verdict::reserved);
    account.settle(held, 8);
    CHECK(account.reserve(8, midnight - hours(48), held) == Account::Verdict::spent);
}
