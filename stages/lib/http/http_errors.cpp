#include "lib/http/http_errors.hpp"

#include "lib/http/retry_after.hpp"

namespace weirline::stages {

bool is_throttled(const Response& response) {
    return response.status == 429 || (response.status == 403 && retry_after(response));
}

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
