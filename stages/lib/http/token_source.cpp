#include "lib/http/token_source.hpp"

#include <weirline/suggest.hpp>
#include <weirline/text.hpp>

#include <condition_variable>

namespace weirline::stages {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

// A token is renewed when a fifth of its life is left, or this much if that is less.
constexpr Duration longest_margin = 60s;
// A 401 for a token that was just got for another 401 says more about the request than about the token.
constexpr Duration refusal_interval = 10s;
constexpr int most_tries = 3;

}  // namespace

std::optional<TokenSource::Token> TokenSource::take(Call& call, std::uint64_t& awaited) {
    std::jthread ended;  // Joined without the lock.
    const std::lock_guard lock(mutex_);
    if (!is_renewing_) {
        const bool has_waited = std::exchange(awaited, 0) > 0;
        if (Clock::now() < renew_at_ || (has_waited && !failure_ && !is_refused_)) return token_;
        if (failure_ && (has_waited || failure_->severity == Severity::fatal)) throw StageError(*failure_);
        is_renewing_ = true;
        ++renewals_;
        ended = std::exchange(thread_, std::jthread([this](const std::stop_token& stop) { renew(stop); }));
    }
    awaited = renewals_;
    waiting_.push_back(call.waker());
    return std::nullopt;
}

bool TokenSource::refuse(const Token& token, bool may_renew) {
    const std::lock_guard lock(mutex_);
    if (token.renewal != token_.renewal || is_renewing_ || is_refused_) return true;
    const bool is_untried_remedy =
        follows_refusal_ && accepted_ != token.renewal && Clock::now() < got_at_ + refusal_interval;
    if (!may_renew || is_untried_remedy) return false;
    renew_at_ = expires_at_ = TimePoint::min();
    is_refused_ = true;
    return true;
}

std::pair<std::string, std::string> TokenSource::header_for(const Token& token) const {
    const bool is_bearer = ascii_lower(options_.header) == "authorization";
    return {options_.header, (is_bearer ? "Bearer " : "") + token.value};
}

GrantedToken TokenSource::request_patiently(const std::stop_token& stop) {
    std::mutex unshared;
    std::unique_lock lock(unshared);
    for (int tries = 1;; ++tries) {
        try {
            return requester_.request(stop);
        } catch (const StageError& trouble) {
            if (trouble.error().severity != Severity::transient || tries == most_tries ||
                stop.stop_requested())
                throw;
        }
        std::condition_variable_any().wait_for(lock, stop, tries * 300ms, [] { return false; });
    }
}

void TokenSource::renew(const std::stop_token& stop) {
    const TimePoint began = Clock::now();
    GrantedToken granted;
    std::optional<Error> failure;
    try {
        granted = request_patiently(stop);
    } catch (...) {
        const Error cause = current_error();
        // Without a token every record would fail, and none of them is at fault.
        const bool may_pass = cause.severity == Severity::transient && options_.command.empty();
        failure = {"auth",
                   "cannot get a token for " + in_quotes(options_.name) + ": " + secrets_.hide(cause.message),
                   may_pass ? Severity::transient : Severity::fatal};
    }
    std::vector<Waker> woken;  // They fire without the lock.
    const std::lock_guard lock(mutex_);
    if (!failure) {
        const Duration life = std::min(granted.lasts.value_or(forever), options_.lasts.value_or(forever));
        token_ = {std::move(granted.value), renewals_};
        got_at_ = Clock::now();
        expires_at_ = began + life;
        renew_at_ = expires_at_ - std::min(life / 5, longest_margin);
        follows_refusal_ = std::exchange(is_refused_, false);
    } else if (failure->severity == Severity::transient) {
        // The old token serves for as long as it lasts.
        renew_at_ = std::min(expires_at_, Clock::now() + refusal_interval);
    }
    failure_ = std::move(failure);
    is_renewing_ = false;
    woken.swap(waiting_);
}

}  // namespace weirline::stages
