#include "run_lifecycle.hpp"

#include <weirline/suggest.hpp>

namespace weirline::engine {

void RunLifecycle::begin(TimePoint now) {
    if (time_allowed_) deadline_ = now + std::min(*time_allowed_, forever);
}

TimePoint RunLifecycle::next_due() const {
    const std::lock_guard lock(mutex_);
    return is_cancelled_ ? TimePoint::max() : std::min(deadline(), grace_ends_);
}

void RunLifecycle::interrupt() {
    const std::lock_guard lock(mutex_);
    ending_.interrupted = true;
}

void RunLifecycle::stop(TimePoint now) {
    const std::lock_guard lock(mutex_);
    ending_.interrupted = true;
    grace_ends_ = std::min(grace_ends_, now + std::min(grace_, forever));
}

bool RunLifecycle::note_time(TimePoint now) {
    const std::lock_guard lock(mutex_);
    if (now < std::min(deadline(), grace_ends_) || is_cancelled_.exchange(true)) return false;
    ending_.deadline = !ending_.interrupted;
    return true;
}

void RunLifecycle::cancel() {
    interrupt();
    is_cancelled_ = true;
}

void RunLifecycle::fail(Error error) {
    const std::lock_guard lock(mutex_);
    if (!ending_.error) ending_.error = std::move(error);
    is_cancelled_ = true;
}

void RunLifecycle::spend(std::string limit) {
    const std::lock_guard lock(mutex_);
    if (!ending_.spent_limit) ending_.spent_limit = std::move(limit);
}

void RunLifecycle::close() {
    const std::lock_guard lock(mutex_);
    ending_.closed = true;
    is_cancelled_ = true;
}

std::optional<Error> RunLifecycle::judge_failures(std::uint64_t more, const StageReport& stage) {
    // g++ 12 may compute a wrong result for an atomic +=, so the total is read anew.
    if (more > 0) failures_ += more;
    const std::uint64_t all = failures_;
    const auto abort = [](const std::string& what) {
        return Error{"aborted", what + " failed, which is more than abort_above allows", Severity::fatal};
    };
    if (is_cancelled_) return std::nullopt;
    if (abort_above_.count && all > *abort_above_.count)
        return abort(std::to_string(all) + (all == 1 ? " record" : " records"));
    if (!abort_above_.share || stage.in < AbortAbove::judged_after ||
        static_cast<double>(stage.failed) <= *abort_above_.share * static_cast<double>(stage.in))
        return std::nullopt;
    return abort(std::to_string(stage.failed) + " of the " + std::to_string(stage.in) + " inputs of " +
                 in_quotes(stage.name));
}

Ending RunLifecycle::ending() const {
    const std::lock_guard lock(mutex_);
    return ending_;
}

}  // namespace weirline::engine
