#include "lib/http/http_call.hpp"

#include <weirline/suggest.hpp>
#include <weirline/text.hpp>

namespace weirline::stages {
namespace {

// A server and its proxy may both name gzip, though the body was packed once.
bool is_repeated_label(const Response& unpacked) {
    const std::vector<Compression>& codings = unpacked.codings;
    return codings.size() > 1 && codings.back() == Compression::gzip &&
           codings[codings.size() - 2] == Compression::gzip && !unpacked.body.starts_with("\x1F\x8B");
}

}  // namespace

void HttpCall::send(Request request, Call& call) {
    what_ = request.method + " " + request.url.public_text();
    // Stopping a body to ask for room costs more than receiving it.
    constexpr Bytes roomy = kibibytes(256);
    const Bytes allowance =
        has_needed_room_ && call.hold_if_plentiful(roomy.count) ? roomy : Transfer::first_allowance;
    transfer_ = std::make_shared<Transfer>(std::move(request), settings_, allowance, call.waker());
    client_.start(transfer_);
}

bool HttpCall::receive(Call& call) {
    const Transfer::State state = transfer_->state();
    if (state == Transfer::State::wants_room && call.hold(transfer_->allowance())) {
        has_needed_room_ = true;
        transfer_->allow();
        client_.resume(transfer_, call.waker());
    }
    if (state != Transfer::State::done) return false;

    if (transfer_->error()) throw StageError(*transfer_->error());
    Response& received = response();
    for (; !received.codings.empty(); received.codings.pop_back()) {
        if (!unpacker_)
            unpacker_.emplace(std::move(received.body), received.codings.back(), settings_.max_size);
        if (!unpacker_->run(call)) return false;
        received.body = unpacker_->take();
        unpacker_.reset();
        if (is_repeated_label(received)) received.codings.pop_back();
    }
    return true;
}

// An API says what was wrong in its body. A web page only repeats the status.
std::string HttpCall::complaint(const Error& error) const {
    if (error.kind != "http") return "";
    const Response& received = transfer_->response();
    std::string text = received.body;
    try {
        for (auto coding = received.codings.rbegin(); coding != received.codings.rend(); ++coding) {
            const std::string packed = std::exchange(text, {});
            std::string_view rest = packed;
            Decompressor::make(*coding)->step(rest, text);
        }
    } catch (const StageError&) {
        return "";
    }
    const std::string_view body = trim(text);
    return body.starts_with('<') ? "" : std::string(body);
}

Response HttpCall::take() {
    const std::shared_ptr<Transfer> transfer = std::move(transfer_);
    return std::move(transfer->response());
}

bool HttpCall::abandon() noexcept {
    unpacker_.reset();
    if (!transfer_) return false;
    const bool had_no_effect = transfer_->withdraw();
    client_.cancel(std::move(transfer_));
    return had_no_effect;
}

Error HttpCall::explained(Error error, const std::string& complaint) const {
    // A quotation is cut short, and half a secret would not be recognised.
    if (!complaint.empty()) error.message += ": " + in_quotes(repair_utf8(secrets_.hide(complaint)));
    error.message = secrets_.hide(what_ + ": " + error.message);
    return error;
}

}  // namespace weirline::stages
