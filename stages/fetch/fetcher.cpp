#include "fetch/fetcher.hpp"

#include <weirline/json_memory.hpp>
#include <weirline/text.hpp>

namespace weirline::stages {

namespace {

bool may_mean_expired_cursor(const Error& error) {
    return error.code == 400 || error.code == 404 || error.code == 410 || error.code == 422;
}

}  // namespace

Step Fetcher::step(Call& call) {
    auto& record = call.input().as<Record>();
    if (call.starting() && !options_.pages) {
        send(options_.render(record), call);
    } else if (call.starting()) {
        paging_error_.reset();
        pager_.emplace(*options_.pages, options_.render(record));
        has_given_page_ = false;
        ask_for_page(call);
    } else if (paging_error_) {
        throw StageError(http_.explained(*paging_error_));
    } else if (!http_.is_under_way()) {
        ask_for_page(call);
    }

    try {
        if (!http_.receive(call)) return Step::wait;
    } catch (const StageError& error) {
        // Then the next retry starts from the first page.
        if (pager_ && !has_given_page_ && may_mean_expired_cursor(error.error()))
            call.tracking().mark_resume_point("");
        call.fail(http_.explained(error.error(), http_.complaint(error.error())));
        abandon();
        return Step::done;
    }
    Response response = http_.take();
    if (pager_) return give_page(record, response, call);
    add_response(record, response, call.notes());
    call.emit(std::move(record));
    return Step::done;
}

void Fetcher::abandon() noexcept { may_repeat_ = http_.abandon() || may_repeat_; }

void Fetcher::send(Request request, Call& call) {
    if (!request.url.is_among(options_.hosts))
        throw StageError("host", request.url.host() + " is not in \"hosts\"");
    may_repeat_ = request.idempotent;
    http_.send(std::move(request), call);
}

// The engine says where we are, because a retry may begin in the middle of the list.
void Fetcher::ask_for_page(Call& call) {
    if (const std::string& point = call.tracking().resume_point(); !point.empty())
        pager_->go_to(point, options_);
    send(pager_->request(), call);
}

Step Fetcher::give_page(Record record, Response& response, Call& call) {
    add_response(record, response, call.notes());
    const bool is_last_wanted = pager_->page() >= options_.pages->max.value_or(no_bound);
    std::string next;
    try {
        if (options_.pages->next) checked_json_memory(record.body->loaded, shared_.most_json);
        next = pager_->point_after(response, record.body->loaded, json_);
    } catch (const StageError& error) {
        paging_error_ = error.error();
    }
    const bool has_next = !next.empty();
    call.tracking().mark_resume_point(std::move(next));
    call.emit(std::move(record));
    has_given_page_ = true;
    if (has_next || pager_->page() > 1) shared_.found_next_page = true;
    if (has_next && is_last_wanted) call.notes().cut_short("more pages were left at pages.max");
    return (has_next || paging_error_) && !is_last_wanted ? Step::again : Step::done;
}

void Fetcher::add_response(Record& record, Response& response, Notes& notes) const {
    const std::string_view type = response.header("content-type");
    Json::Object http{{"status", response.status},
                      {"url", shared_.secrets.hide_in_url(response.url.public_text())},
                      {"type", ascii_lower(trim(type.substr(0, type.find(';'))))}};
    if (!options_.keep_headers.empty()) {
        Json::Object kept;
        for (auto& [name, value] : response.headers) {
            const auto names_it = [&name = name](const std::string& wanted) {
                return wanted == name || wanted == "*";
            };
            if (std::ranges::any_of(options_.keep_headers, names_it))
                kept.push_back({repair_utf8(name), shared_.secrets.hide(value)});
        }
        http.push_back({"headers", std::move(kept)});
    }
    if (pager_) http.push_back({"page", pager_->page()});
    record.set_learnt("http", std::move(http), notes,
                      "give that field another name first, with a transform's \"rename\"");
    record.is_from_public_address = record.is_from_public_address || response.is_from_public_address;
    record.body =
        std::make_shared<const Body>(Body{std::move(response.body), std::string(type), response.url.path()});
}

}  // namespace weirline::stages
