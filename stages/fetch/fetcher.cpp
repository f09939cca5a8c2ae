#include "fetch/fetcher.hpp"

#include <weirline/suggest.hpp>
#include <weirline/text.hpp>

namespace weirline::stages {
namespace {

// An API says what was wrong in its body. A web page only repeats the status.
std::string complaint_in(const Response& response) {
    std::string text;
    std::string_view packed = response.body;
    try {
        if (const auto decompressor = Decompressor::make(response.encoding)) decompressor->step(packed, text);
    } catch (const StageError&) {
        return "";
    }
    const std::string_view body = trim(response.encoding == Compression::none ? packed : text);
    return body.starts_with('<') ? "" : std::string(body);
}

}  // namespace

Step Fetcher::step(Call& call) {
    auto& record = call.input().as<Record>();
    if (call.starting()) {
        paging_error_.reset();
        Request request = options_.render(record);
        if (options_.pages) pager_.emplace(*options_.pages, request);
        send(std::move(request), call);
    } else if (paging_error_) {
        throw StageError(explained(*paging_error_));
    } else if (!transfer_) {
        send(pager_->request(), call);
    }

    try {
        if (!receive(call)) return Step::wait;
    } catch (const StageError& error) {
        call.fail(explained(error.error()));
        abandon();
        return Step::done;
    }
    const std::shared_ptr<Transfer> transfer = std::move(transfer_);
    if (pager_) return give_page(record, transfer->response(), call);
    add_response(record, transfer->response(), call.notes());
    call.emit(std::move(record));
    return Step::done;
}

void Fetcher::abandon() noexcept {
    unpacker_.reset();
    if (!transfer_) return;
    may_repeat_ = transfer_->withdraw() || may_repeat_;
    shared_.client.cancel(std::move(transfer_));
}

void Fetcher::send(Request request, Call& call) {
    if (!request.url.is_among(options_.hosts))
        throw StageError("host", request.url.host() + " is not in \"hosts\"");
    what_ = request.method + " " + request.url.public_text();
    may_repeat_ = request.idempotent;
    transfer_ = std::make_shared<Transfer>(std::move(request), options_, call.waker());
    shared_.client.start(transfer_);
}

bool Fetcher::receive(Call& call) {
    const Transfer::State state = transfer_->state();
    if (state == Transfer::State::wants_room && call.hold(transfer_->allowance())) {
        transfer_->allow();
        shared_.client.resume(transfer_, call.waker());
    }
    if (state != Transfer::State::done) return false;

    Response& response = transfer_->response();
    if (std::optional<Error> error = transfer_->error()) {
        if (const std::string complaint = error->kind == "http" ? complaint_in(response) : "";
            !complaint.empty())
            error->message += ": " + in_quotes(repair_utf8(shared_.secrets.hide(complaint)));
        throw StageError(*error);
    }
    if (response.encoding == Compression::none) return true;
    if (!unpacker_) unpacker_.emplace(std::move(response.body), response.encoding, options_.max_size);
    if (!unpacker_->run(call)) return false;
    response.body = unpacker_->take();
    unpacker_.reset();
    return true;
}

Step Fetcher::give_page(Record record, Response& response, Call& call) {
    add_response(record, response, call.notes());
    const bool is_last_wanted = pager_->page() == options_.pages->max;
    bool has_next = false;
    try {
        has_next = pager_->turn(response, record.body->bytes, json_);
    } catch (const StageError& error) {
        paging_error_ = error.error();
    }
    call.emit(std::move(record));
    if (has_next) shared_.found_next_page = true;
    if (has_next && is_last_wanted) call.notes().warn("more pages were left at pages.max");
    return (has_next || paging_error_) && !is_last_wanted ? Step::again : Step::done;
}

Error Fetcher::explained(Error error) const {
    error.message = shared_.secrets.hide(what_ + ": " + error.message);
    return error;
}

void Fetcher::add_response(Record& record, Response& response, Notes& notes) const {
    const std::string_view type = response.header("content-type");
    Json::Object http{{"status", response.status},
                      {"url", shared_.secrets.hide(response.url.public_text())},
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
    record.body =
        std::make_shared<const Body>(Body{std::move(response.body), std::string(type), response.url.path()});
}

}  // namespace weirline::stages
