#include "lib/http/transfer.hpp"

#include "lib/http/http_errors.hpp"
#include "lib/http/unpacker.hpp"

#include <weirline/text.hpp>

#include <charconv>

namespace weirline::stages {
namespace {

constexpr std::size_t most_redirects = 10;
// Reading an unwanted body this far keeps the connection for the next request.
constexpr Bytes largest_unwanted_body = kibibytes(64);
constexpr Bytes least_growth = kibibytes(128);
constexpr Bytes largest_read = kibibytes(64);

bool describes_body(std::string_view header) {
    const std::string name = ascii_lower(header);
    return name.starts_with("content-") || name == "digest" || name == "last-modified";
}

// What tells the server that the rest has to be of the same body. A weak tag does not (RFC 9110, 13.1.5).
std::string_view validator_of(const Response& response) {
    const std::string_view tag = response.header("etag");
    return tag.empty() ? response.header("last-modified") : tag.starts_with("W/") ? "" : tag;
}

Transfer& transfer_at(void* pointer) { return *static_cast<Transfer*>(pointer); }

}  // namespace

Transfer::Transfer(Request request, const HttpSettings& settings, Bytes allowance, Waker waker,
                   std::shared_ptr<std::atomic<bool>> has_progressed)
    : request_(std::move(request)),
      settings_(settings),
      waker_(std::move(waker)),
      allowance_(allowance.count),
      has_progressed_(std::move(has_progressed)) {}

void Transfer::set_up(CURL* easy, std::function<void()> on_address) {
    on_address_ = std::move(on_address);
    response_ = {};
    error_text_.front() = '\0';
    head_ = {};
    announced_ = unwanted_ = sends_ = 0;
    body_begun_ = wants_body_ = false;

    curl_easy_setopt(easy, CURLOPT_URL, request_.url.text().c_str());
    curl_easy_setopt(easy, CURLOPT_ERRORBUFFER, error_text_.data());
    curl_easy_setopt(
        easy, CURLOPT_BUFFERSIZE,
        static_cast<long>(std::clamp(allowance_ / 4, first_allowance.count, largest_read.count)));
    set_method_and_body(easy);
    set_headers(easy);
    guard_ = AddressGuard(request_, settings_);
    guard_.watch(easy);

    for (const CURLoption data :
         {CURLOPT_HEADERDATA, CURLOPT_WRITEDATA, CURLOPT_PREREQDATA, CURLOPT_SOCKOPTDATA})
        curl_easy_setopt(easy, data, this);
    curl_easy_setopt(
        easy, CURLOPT_HEADERFUNCTION, +[](char* line, std::size_t, std::size_t size, void* self) noexcept {
            return transfer_at(self).take_header({line, size});
        });
    curl_easy_setopt(
        easy, CURLOPT_WRITEFUNCTION, +[](char* bytes, std::size_t, std::size_t size, void* self) noexcept {
            return transfer_at(self).take_body({bytes, size});
        });
    curl_easy_setopt(
        easy, CURLOPT_SOCKOPTFUNCTION, +[](void* self, curl_socket_t, curlsocktype) noexcept {
            transfer_at(self).on_address_();
            return CURL_SOCKOPT_OK;
        });
    curl_easy_setopt(
        easy, CURLOPT_PREREQFUNCTION, +[](void* self, char* address, char*, int port, int) noexcept {
            return transfer_at(self).may_send(address, port) ? CURL_PREREQFUNC_OK : CURL_PREREQFUNC_ABORT;
        });
}

bool Transfer::may_send(std::string_view address, int port) {
    on_address_();
    if (!guard_.admits_connection(address, port)) return false;
    // When a reused connection closes without an answer, libcurl sends the request again by itself.
    if (++sends_ > 1 && !request_.idempotent) return false;
    Sending before = Sending::not_yet;
    return sending_.compare_exchange_strong(before, Sending::sent) || before == Sending::sent;
}

bool Transfer::withdraw() {
    Sending before = Sending::not_yet;
    return sending_.compare_exchange_strong(before, Sending::withdrawn) ||
           (state() == State::done && (is_throttled(response_) || response_.status == 401) &&
            !has_taken_effect_);
}

void Transfer::allow() {
    State paused = State::wants_room;
    state_.compare_exchange_strong(paused, State::running);
}

void Transfer::unpause(Waker waker) {
    waker_ = std::move(waker);
    paused_ = false;
}

void Transfer::set_method_and_body(CURL* easy) {
    const std::string& method = request_.method;
    if (request_.body) {
        curl_easy_setopt(easy, CURLOPT_NOBODY, 0L);
        curl_easy_setopt(easy, CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(request_.body->size()));
        curl_easy_setopt(easy, CURLOPT_POSTFIELDS, request_.body->data());
    } else {
        curl_easy_setopt(easy, method == "HEAD" ? CURLOPT_NOBODY : CURLOPT_HTTPGET, 1L);
    }
    curl_easy_setopt(easy, CURLOPT_CUSTOMREQUEST, method.c_str());
}

void Transfer::set_headers(CURL* easy) {
    header_list_.reset();
    const auto add = [this](const std::string& line) {
        header_list_.reset(curl_slist_append(header_list_.release(), line.c_str()));
    };
    bool may_pack = true;
    for (const auto& [name, value] : request_.headers) {
        // To libcurl, "Name:" means no such header and "Name;" an empty one.
        add(value.empty() ? name + ";" : name + ": " + value);
        // A range would be one of the packed bytes.
        const std::string lower = ascii_lower(name);
        may_pack = may_pack && lower != "accept-encoding" && lower != "range";
    }
    if (may_pack)
        add(!cut_ || !cut_->codings.empty() ? "Accept-Encoding: gzip" : "Accept-Encoding: identity");
    if (cut_) {
        add("Range: bytes=" + std::to_string(hop_start_) + "-");
        add("If-Range: " + std::string(validator_of(*cut_)));
    }
    if (request_.body) {
        add("Content-Type: " + request_.content_type);
        add("Expect:");
    }
    curl_easy_setopt(easy, CURLOPT_HTTPHEADER, header_list_.get());
}

std::size_t Transfer::take_header(std::string_view line) {
    if (head_.take(line, response_)) return line.size();
    error_ = Error{"too_large", "the response has too many headers"};
    return 0;
}

void Transfer::begin_body() {
    body_begun_ = true;
    wants_body_ = settings_.accepts(response_.status) || (cut_ && response_.status == 206);
    const std::string_view length = response_.header("content-length");
    std::from_chars(length.begin(), length.end(), announced_);
    response_.codings = content_codings(response_.header("content-encoding"));
    if (!cut_ || !wants_body_) return;
    // Any other answer is the whole body anew.
    if (response_.status == 206) join_rest();
    cut_.reset();
    hop_start_ = received();
}

void Transfer::join_rest() {
    const std::string_view tag = validator_of(response_);
    if (!response_.header("content-range").starts_with("bytes " + std::to_string(hop_start_) + "-") ||
        response_.codings != cut_->codings || (!tag.empty() && tag != validator_of(*cut_)))
        throw StageError("network", "the body was cut, and the server sent another part than its rest",
                         Severity::transient);
    const std::string_view range = response_.header("content-range");
    announced_ = 0;
    std::from_chars(range.begin() + range.find('/') + 1, range.end(), announced_);
    response_ = std::move(*cut_);
}

bool Transfer::may_resume(CURLcode code) const {
    const bool is_own_range = std::ranges::any_of(
        request_.headers, [](const auto& header) { return ascii_lower(header.first) == "range"; });
    // Each try has to bring something, so there is an end.
    return wants_body_ && !paused_ && response_.status == 200 && request_.method == "GET" && !is_own_range &&
           received() >= hop_start_ + least_progress.count && !validator_of(response_).empty() &&
           (code == CURLE_OK || network_error(code, "").severity == Severity::transient);
}

void Transfer::spill() {
    response_.spool.append(response_.body);
    std::string().swap(response_.body);
}

std::size_t Transfer::take_body(std::string_view bytes) {
    try {
        if (!body_begun_) begin_body();
        if (wants_body_) return take_wanted(bytes);
        // Its start may say what was wrong.
        response_.body += bytes.substr(0, first_allowance.count - response_.body.size());
        unwanted_ += bytes.size();
        return unwanted_ <= largest_unwanted_body.count ? bytes.size() : 0;
    } catch (...) {
        if (wants_body_) error_ = current_error();
        return 0;
    }
}

std::size_t Transfer::take_wanted(std::string_view bytes) {
    std::size_t most = settings_.max_size.count;
    // Packing can make a body a little larger.
    if (!response_.codings.empty()) most += most / 8 + largest_unwanted_body.count;
    const std::size_t size = received() + bytes.size();
    if (std::max(size, announced_) > most) throw StageError(too_large(settings_.max_size));
    if (has_progressed_ && size / least_progress.count > received() / least_progress.count)
        *has_progressed_ = true;
    if (settings_.may_spool) {
        if (!response_.spool && std::max(size, announced_) > largest_body_in_memory.count) spill();
        if (response_.spool) {
            response_.spool.append(bytes);
            return bytes.size();
        }
        most = std::min(most, largest_body_in_memory.count);
    }
    if (std::max(size, announced_) > allowance_) {
        // All of a known size at once, so that the budget is not spent on halves of many bodies.
        allowance_ = announced_ >= size ? announced_ : std::min(most, std::max(2 * size, least_growth.count));
        paused_ = true;
        announce(State::wants_room).wake();
        return CURL_WRITEFUNC_PAUSE;
    }
    if (response_.body.empty()) response_.body.reserve(announced_);
    response_.body += bytes;
    return bytes.size();
}

bool Transfer::is_redirect() const {
    const long status = response_.status;
    return (status == 301 || status == 302 || status == 303 || status == 307 || status == 308) &&
           !response_.header("location").empty();
}

void Transfer::follow_redirect() {
    if (++redirects_ > most_redirects)
        throw StageError("redirect", "more than " + std::to_string(most_redirects) + " redirects");
    Url next;
    try {
        next = request_.url.resolve(response_.header("location"));
    } catch (const StageError& error) {
        throw StageError("redirect", std::string("a redirect is refused: ") + error.what());
    }
    if (!next.is_among(settings_.hosts))
        throw StageError("host", "it redirects to " + next.host() + ", which is not in \"hosts\"");
    if ((response_.status == 303 && request_.method != "HEAD") ||
        (response_.status <= 302 && request_.method == "POST")) {
        has_taken_effect_ = true;
        request_.method = "GET";
        request_.body.reset();
        std::erase_if(request_.headers, [](const auto& header) { return describes_body(header.first); });
    }
    request_.is_from_public_address = guard_.has_met_public_address();
    move_request(request_, std::move(next), settings_);
}

bool Transfer::conclude(CURLcode code) {
    if (error_) return true;
    // Some versions of libcurl end a paused transfer, and drop what they have kept of it.
    if (paused_ && code == CURLE_OK) code = CURLE_PARTIAL_FILE;
    // A server may send less of a range than was asked for.
    const bool lacks_rest = code == CURLE_OK && hop_start_ > 0 && !cut_ && received() < announced_;
    if ((code != CURLE_OK || lacks_rest) && may_resume(code)) {
        hop_start_ = received();
        cut_ = std::move(response_);
        return false;
    }
    if (lacks_rest || (cut_ && code == CURLE_OK && !is_redirect() && response_.status < 500))
        code = CURLE_PARTIAL_FILE;
    const bool answered = code == CURLE_OK || (body_begun_ && !wants_body_ && !cut_);
    try {
        if (!answered) {
            error_ = guard_.refusal().value_or(network_error(code, error_text_.data()));
        } else if (settings_.accepts(response_.status)) {
            response_.url = std::move(request_.url);
            response_.is_from_public_address = guard_.has_met_public_address();
        } else if (is_redirect()) {
            follow_redirect();
            return false;
        } else {
            error_ = status_error(response_);
        }
    } catch (...) {
        error_ = current_error();
    }
    return true;
}

Waker Transfer::announce(State state) {
    Waker waker = std::move(waker_);
    state_.store(state, std::memory_order_release);
    return waker;
}

}  // namespace weirline::stages
