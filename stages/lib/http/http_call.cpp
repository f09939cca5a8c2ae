#include "lib/http/http_call.hpp"

#include <weirline/suggest.hpp>
#include <weirline/text.hpp>

namespace weirline::stages {
namespace {

// A shorter one turns up in other text by chance.
constexpr std::size_t shortest_token = 6;

// A server and its proxy may both name gzip, though the body was packed once.
bool is_repeated_label(const Response& unpacked) {
    const std::vector<Compression>& codings = unpacked.codings;
    return codings.size() > 1 && codings.back() == Compression::gzip &&
           codings[codings.size() - 2] == Compression::gzip &&
           !(unpacked.spool ? unpacked.spool.read(0, 2) : unpacked.body.substr(0, 2)).starts_with("\x1F\x8B");
}

}  // namespace

void HttpCall::send(Request request, Call& call) {
    name(request);
    token_.reset();
    if (!settings_.is_offline && (!settings_.tokens || request.has_left_origin))
        return start(std::move(request), call);
    unsent_ = std::move(request);
    awaited_renewal_ = refusals_ = 0;
}

// Returns false if the call has to wait.
bool HttpCall::start_with_token(Call& call) {
    if (settings_.is_offline)
        throw StageError("offline", "the run is offline, and no cache has the answer", Severity::transient);
    token_ = settings_.tokens->take(call, awaited_renewal_);
    if (!token_) return false;
    Request request = *unsent_;
    request.headers.push_back(settings_.tokens->header_for(*token_));
    start(std::move(request), call);
    return true;
}

// One 401 may lead to a renewal. After further ones, only a token that others have got is tried.
bool HttpCall::tries_another_token() {
    constexpr std::size_t most_refusals = 3;
    if (!token_ || transfer_->has_left_origin()) return false;
    if (transfer_->response().status != 401) {
        settings_.tokens->accept(*token_);
        return false;
    }
    return transfer_->error() && ++refusals_ <= most_refusals &&
           settings_.tokens->refuse(*token_, refusals_ == 1);
}

// Some services answer an expired token with 200.
void HttpCall::suspect_token(std::string_view body) {
    constexpr std::size_t longest_error = 2000;
    if (!token_ || body.size() > longest_error) return;
    const std::string text = ascii_lower(body);
    const auto has = [&](std::initializer_list<std::string_view> words) {
        return std::ranges::any_of(
            words, [&](std::string_view word) { return text.find(word) != std::string::npos; });
    };
    if (has({"unauth"}) || (has({"token", "auth"}) && has({"expired", "invalid", "revoked"})))
        settings_.tokens->refuse(*token_, true);
}

void HttpCall::start(Request request, Call& call) {
    *has_progressed_ = false;
    call.extend_timeout_on(has_progressed_);
    // Stopping a body to ask for room costs more than receiving it.
    constexpr Bytes roomy = kibibytes(256);
    const Bytes allowance =
        has_needed_room_ && call.hold_if_plentiful(roomy.count) ? roomy : Transfer::first_allowance;
    transfer_ =
        std::make_shared<Transfer>(std::move(request), settings_, allowance, call.waker(), has_progressed_);
    loop_.start(transfer_);
}

bool HttpCall::receive(Call& call) {
    if (!transfer_ && !start_with_token(call)) return false;
    const Transfer::State state = transfer_->state();
    if (state == Transfer::State::wants_room && call.hold(transfer_->allowance())) {
        has_needed_room_ = true;
        transfer_->allow();
        loop_.resume(transfer_, call.waker());
    }
    if (state != Transfer::State::done) return false;

    if (tries_another_token()) {
        transfer_.reset();
        return receive(call);
    }
    if (transfer_->error()) throw StageError(*transfer_->error());
    if (!unpack(call)) return false;
    // A server may quote the request, and the body goes on into records.
    if (std::string& body = response().body;
        token_ && token_->value.size() >= shortest_token && body.find(token_->value) != std::string::npos)
        body = secrets_.hide_certain(std::move(body));
    return true;
}

bool HttpCall::unpack(Call& call) {
    constexpr std::size_t most_growth = 200;
    Response& received = response();
    for (; !received.codings.empty(); received.codings.pop_back()) {
        if (!unpacker_) {
            const Bytes most{settings_.most_unpacked.count +
                             most_growth * (received.body.size() + received.spool.size())};
            unpacker_.emplace(std::move(received.body), std::move(received.spool), received.codings.back(),
                              std::min(settings_.max_size, most), settings_.may_spool);
            unpacker_->on_progress = [this] { *has_progressed_ = true; };
        }
        if (!unpacker_->run(call)) return false;
        received.spool = unpacker_->spool();
        received.body = unpacker_->take();
        unpacker_.reset();
        if (is_repeated_label(received)) received.codings.pop_back();
    }
    return true;
}

// An API says what was wrong in its body. A web page only repeats the status.
std::string HttpCall::complaint(const Error& error) const {
    if (error.kind != "http" || !transfer_) return "";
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
    unsent_.reset();
    const std::shared_ptr<Transfer> transfer = std::move(transfer_);
    return std::move(transfer->response());
}

bool HttpCall::abandon() noexcept {
    unpacker_.reset();
    const bool is_unsent = std::exchange(unsent_, std::nullopt).has_value();
    if (!transfer_) return is_unsent;
    const bool had_no_effect = transfer_->withdraw();
    loop_.cancel(std::move(transfer_));
    return had_no_effect;
}

bool HttpCall::end_failed(Call& call) {
    const bool had_no_effect = abandon();
    if (had_no_effect) call.waive_quota();
    return had_no_effect;
}

Error HttpCall::explained(Error error, const std::string& complaint) const {
    // A quotation is cut short, and half a secret would not be recognised.
    if (!complaint.empty()) error.message += ": " + in_quotes(repair_utf8(secrets_.hide(complaint)));
    error.message = secrets_.hide(what_ + ": " + error.message);
    return error;
}

}  // namespace weirline::stages
