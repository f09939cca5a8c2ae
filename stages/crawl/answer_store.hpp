#pragma once

#include "crawl/visit.hpp"

#include <weirline/database.hpp>

namespace weirline::stages {

// What each URL last answered, kept from run to run. It only saves requests: whether a page's records are in
// the outputs is for the state to say. So it need not be committed together with the state.
//
// Crawls are numbered, and one goes on over several runs until it has come to its end.
class AnswerStore {
public:
    // An empty path makes a temporary one. An unfinished crawl goes on unless it has rested for
    // `resume_within`.
    AnswerStore(const std::string& path, Duration resume_within);

    bool outlasts_run() const { return outlasts_run_; }
    bool is_of_this_crawl(const Answer& answer) const { return answer.crawl == crawl_; }
    // Without its content.
    std::optional<Answer> find(const Link& link);
    std::string content(const Link& link);
    void put(const Link& link, const Answer& answer);
    // The stored answer holds for this crawl too.
    void confirm(const Link& link);

    // Visits every page that it has an answer for.
    void each_page(const std::function<void(const Link&)>& visit);
    // Forgets the answers that this crawl has not asked for, unless they are wanted.
    void forget_earlier(const std::function<bool(const Link&)>& is_wanted);

    bool has_changes() const { return has_changes_; }
    void commit(bool has_ended = false);

private:
    void begin();

    Database database_;
    bool outlasts_run_;
    std::int64_t crawl_ = 1;
    bool has_changes_ = false;
};

}  // namespace weirline::stages
