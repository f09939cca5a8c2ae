#include "crawl/crawl_run.hpp"

#include <weirline/text.hpp>

#include <filesystem>

namespace weirline::stages {

// Not before the first step, since only then has the run locked the state's folder.
AnswerStore CrawlRun::open_answers() const {
    if (facts->state_folder.empty() || facts->is_trial) return {"", {}};
    const std::string path =
        std::filesystem::path(facts->state_folder) / ("source-" + percent_encode(stage_) + ".db");
    try {
        return {path, facts->is_fresh ? Duration() : options.resume_within};
    } catch (const StageError&) {
        if (!facts->is_fresh) throw;
    }
    // --fresh is also the way out of a broken state.
    for (const char* suffix : {"", "-wal", "-shm"}) std::filesystem::remove(path + suffix);
    return {path, {}};
}

Step CrawlRun::list(Call& call) {
    if (!frontier_)
        frontier_.emplace(Frontier::Setup{options, scope, facts->secrets, *notes, items.get()},
                          open_answers());
    const TimePoint now = call.now();
    conclude_finished(now);
    if (std::shared_ptr<Visit> visit = frontier_->next(now)) {
        call.emit(Record({{"url", visit->link.url}}));
        const std::lock_guard lock(mutex_);
        under_way_.emplace(listed_++, std::move(visit));
        return Step::more;
    }
    if (frontier_->has_ended()) return Step::done;
    if (const TimePoint look = frontier_->next_look(); look != TimePoint::max()) call.wake_after(look - now);
    // A waker fires when it is destroyed, so one that is not stored ends the wait at once.
    Waker unused;
    const std::lock_guard lock(mutex_);
    if (!finished_.empty()) {
        unused = call.waker();
    } else if (!waker_) {
        waker_ = call.waker();
    }
    return Step::wait;
}

void CrawlRun::conclude_finished(TimePoint now) {
    std::unique_lock lock(mutex_);
    const std::vector<std::shared_ptr<Visit>> finished = std::exchange(finished_, {});
    lock.unlock();
    for (const auto& visit : finished) frontier_->conclude(*visit, now);
}

std::shared_ptr<Visit> CrawlRun::visit(std::uint64_t number) {
    const std::lock_guard lock(mutex_);
    return under_way_.at(number);
}

void CrawlRun::finish(const Settlement& how) {
    Waker waker;  // It fires after the lock has been released.
    const std::lock_guard lock(mutex_);
    auto visit = under_way_.extract(how.item);
    if (!visit) return;
    visit.mapped()->has_failed = how.outcome != ItemOutcome::ok;
    visit.mapped()->may_pass = !how.error || how.error->severity != Severity::permanent;
    finished_.push_back(std::move(visit.mapped()));
    waker = std::move(waker_);
}

void CrawlRun::close() {
    waker_.wake();
    if (!frontier_) return;
    // What was cancelled says nothing of the site.
    std::erase_if(finished_, [](const auto& visit) { return visit->has_failed; });
    conclude_finished({});
    frontier_->save_and_report();
    frontier_.reset();
}

}  // namespace weirline::stages
