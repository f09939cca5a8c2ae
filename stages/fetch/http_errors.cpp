#include "fetch/http_errors.hpp"

#include <charconv>
#include <ctime>

namespace weirline::stages {
namespace {

std::optional<std::time_t> date_in(std::string_view text) {
    const std::time_t time = curl_getdate(std::string(text).c_str(), nullptr);
    return time < 0 ? std::nullopt : std::optional(time);
}

std::optional<Duration> retry_after(const Response& response) {
    using Seconds = std::chrono::duration<double>;
    const std::string_view text = response.header("retry-after");
    if (text.empty()) return std::nullopt;
    double seconds = 0;
    const char* const end = text.data() + text.size();
    if (std::from_chars(text.data(), end, seconds, std::chars_format::fixed).ptr != end) {
        const auto until = date_in(text);
        if (!until) return std::nullopt;
        // By the server's own clock where it gives it, since ours may differ.
        const auto sent = date_in(response.header("date"));
        const Seconds now = std::chrono::system_clock::now().time_since_epoch();
        seconds = static_cast<double>(*until) - (sent ? static_cast<double>(*sent) : now.count());
    }
    if (!(seconds > 0)) return Duration();
    return std::chrono::duration_cast<Duration>(std::min<Seconds>(Seconds(seconds), forever));
}

}  // namespace

Error status_error(const Response& response) {
    const long status = response.status;
    Error error{.kind = "http",
                .message = "the server answered " + std::to_string(status),
                .code = static_cast<int>(status)};
    const std::optional<Duration> wait = retry_after(response);
    // Some APIs throttle with a 403 that says when to come back, and a 413 that does so is temporary.
    if (status == 408 || status == 425 || status == 429 || ((status == 403 || status == 413) && wait) ||
        (status >= 500 && status != 501 && status != 505)) {
        error.severity = Severity::transient;
        // Without a wait to show for them, retries that spend no budget would be a storm.
        if (wait > Duration()) error.retry_after = wait;
    }
    return error;
}

Error network_error(CURLcode code, std::string detail) {
    if (detail.empty()) detail = curl_easy_strerror(code);
    switch (code) {
        case CURLE_ABORTED_BY_CALLBACK:
            return {"network",
                    "the connection closed without an answer, and the request is not marked \"idempotent\"",
                    Severity::transient};
        case CURLE_PEER_FAILED_VERIFICATION:
        case CURLE_SSL_CACERT_BADFILE: return {"tls", std::move(detail)};
        case CURLE_SSL_CONNECT_ERROR: return {"tls", std::move(detail), Severity::transient};
        case CURLE_COULDNT_RESOLVE_PROXY:
        case CURLE_COULDNT_RESOLVE_HOST:
        case CURLE_COULDNT_CONNECT:
        case CURLE_OPERATION_TIMEDOUT:
        case CURLE_SEND_ERROR:
        case CURLE_RECV_ERROR:
        case CURLE_GOT_NOTHING:
        case CURLE_PARTIAL_FILE:
        case CURLE_HTTP2:
        case CURLE_HTTP2_STREAM: return {"network", std::move(detail), Severity::transient};
        default: return {"network", std::move(detail)};
    }
}

}  // namespace weirline::stages
