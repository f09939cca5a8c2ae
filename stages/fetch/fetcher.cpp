#include "fetch/fetcher.hpp"

namespace weirline::stages {
namespace {

bool may_mean_expired_cursor(const Error& error) {
    return error.code == 400 || error.code == 404 || error.code == 410 || error.code == 422;
}

}  // namespace

Step Fetcher::step(Call& call) {
    auto& record = call.input().as<Record>();
    if (call.starting()) {
        phase_ = Phase::preparing;
        paging_error_.reset();
        has_given_page_ = false;
        if (options_.pages) pager_.emplace(*options_.pages, options_, record);
    }
    if (phase_ == Phase::preparing) prepare(record, call);
    if (phase_ == Phase::looking) return look(record, call);
    if (phase_ == Phase::sending) {
        may_repeat_ = request_.idempotent;
        // Any other retry starts over.
        http_.send(pager_ || shared_.cache != nullptr ? request_ : std::move(request_), call);
        phase_ = Phase::receiving;
    }
    if (phase_ == Phase::receiving) return receive(record, call);
    return errand_->done ? give(record, call) : Step::wait;
}

void Fetcher::abandon() noexcept {
    may_repeat_ = http_.abandon() || may_repeat_;
    errand_.reset();
    response_ = {};
    phase_ = phase_ <= Phase::looking ? Phase::preparing : Phase::sending;
}

void Fetcher::prepare(const Record& record, Call& call) {
    if (paging_error_) throw StageError(http_.explained(*paging_error_));
    // The engine says where we are, because a retry may begin in the middle of the list.
    if (pager_ && !call.tracking().resume_point().empty())
        pager_->go_to(call.tracking().resume_point(), options_);
    request_ = pager_ ? pager_->request() : options_.render(record);
    if (!request_.url.is_among(options_.hosts))
        throw StageError("host", request_.url.host() + " is not in \"hosts\"");
    phase_ = Phase::sending;
    if (shared_.cache == nullptr) return;
    may_repeat_ = true;
    http_.name(request_);
    key_ = reader_.cache_key(request_, call.origin());
    errand_ = shared_.cache->post(Cache::Errand::Verb::find, {{key_}}, call.waker());
    phase_ = Phase::looking;
}

Step Fetcher::look(Record& record, Call& call) {
    if (!errand_->done || !call.hold(errand_->entries.front().bytes.size())) return Step::wait;
    std::optional<Response> kept =
        reader_.from_cache(std::move(errand_->entries.front().bytes), call.origin());
    errand_.reset();
    reader_.begin();
    try {
        if (kept) reader_.check(record, *kept);
    } catch (const StageError&) {
        kept.reset();  // It was kept under another `expect`.
    }
    if (kept) {
        call.notes().count("answers taken from the cache", 1);
        response_ = std::move(*kept);
        return give(record, call);
    }
    phase_ = Phase::sending;
    call.charge_next_call();
    return Step::again;
}

Step Fetcher::receive(Record& record, Call& call) {
    try {
        if (!http_.receive(call)) return Step::wait;
        response_ = http_.take();
        reader_.begin();
        reader_.settle_cost(record, response_, call);
        reader_.check(record, response_);
    } catch (const StageError& trouble) {
        const Error& error = trouble.error();
        // Then the next retry starts from the first page.
        if (pager_ && !has_given_page_ && may_mean_expired_cursor(error))
            call.tracking().mark_resume_point("");
        if (error.kind == "expect") http_.suspect_token(response_.body);
        call.fail(http_.explained(error, http_.complaint(error)));
        if (http_.end_failed(call) || error.kind == "expect") may_repeat_ = true;
        abandon();
        return Step::done;
    }
    std::string entry = shared_.cache == nullptr ? "" : reader_.cache_entry(response_);
    if (entry.empty()) return give(record, call);
    // What was paid for is on disk before anything else can go wrong.
    errand_ = shared_.cache->post(Cache::Errand::Verb::keep, {{key_, std::move(entry)}}, call.waker());
    phase_ = Phase::keeping;
    return Step::wait;
}

Step Fetcher::give(Record& record, Call& call) {
    phase_ = Phase::preparing;
    errand_.reset();
    const Step step = pager_ ? give_page(record, call) : Step::done;
    if (!pager_) {
        reader_.add_to(record, response_, std::nullopt, call.notes());
        call.emit(std::move(record));
    }
    response_ = {};
    reader_.begin();
    return step;
}

Step Fetcher::give_page(Record record, Call& call) {
    const bool is_last_wanted = pager_->page() >= options_.pages->max.value_or(no_bound);
    Pager::Outlook outlook;
    try {
        outlook =
            pager_->look_ahead(response_, options_.pages->reads_body() ? reader_.data(response_) : Json());
    } catch (const StageError& error) {
        paging_error_ = error.error();
    }
    const bool has_next = !outlook.point.empty();
    Notes& notes = call.notes();
    reader_.add_to(record, response_, pager_->page(), notes);
    call.tracking().mark_resume_point(std::move(outlook.point));
    call.emit(std::move(record));
    has_given_page_ = true;

    if (has_next || pager_->page() > 1) shared_.found_next_page = true;
    if (outlook.has_shrunk)
        notes.cut_short("a list got shorter while it was read, so an entry may have been missed");
    if (has_next && is_last_wanted) notes.cut_short("more pages were left at pages.max");
    if (paging_error_ || (has_next && !is_last_wanted)) return Step::again;
    notes.count(std::string("lists ended ") + (has_next ? "at pages.max" : outlook.ending), 1);
    return Step::done;
}

}  // namespace weirline::stages
