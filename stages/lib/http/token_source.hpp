#pragma once

#include "lib/http/token_request.hpp"

#include <weirline/call.hpp>

#include <mutex>
#include <thread>

namespace weirline::stages {

// The current token of one entry of `auth`, for all the stages that name it. It is renewed on a thread of its
// own while the calls wait. Any thread may call.
class TokenSource {
public:
    struct Token {
        std::string value;
        std::uint64_t renewal = 0;  // Which one gave it, from 1.
    };

    TokenSource(AuthOptions options, Secrets secrets)
        : options_(std::move(options)), secrets_(std::move(secrets)) {}

    // Empty if the call has to wait, and to ask again with the same `awaited`, which starts at 0. Throws a
    // StageError if the renewal that it has waited for has failed. That is fatal unless the cause may pass.
    std::optional<Token> take(Call& call, std::uint64_t& awaited);
    // After a 401. Says whether another token is worth trying. With `may_renew`, one is got if need be.
    bool refuse(const Token& token, bool may_renew);
    void accept(const Token& token) { accepted_ = token.renewal; }

    std::pair<std::string, std::string> header_for(const Token& token) const;

private:
    void renew(const std::stop_token& stop);
    GrantedToken request_patiently(const std::stop_token& stop);

    const AuthOptions options_;
    const Secrets secrets_;
    TokenRequester requester_{options_, secrets_};
    std::atomic<std::uint64_t> accepted_{0};

    std::mutex mutex_;
    Token token_;
    TimePoint got_at_;
    TimePoint renew_at_ = TimePoint::min();
    TimePoint expires_at_ = TimePoint::min();
    bool follows_refusal_ = false;  // This token was got because of a 401.
    bool is_refused_ = false;
    std::uint64_t renewals_ = 0;
    bool is_renewing_ = false;
    std::optional<Error> failure_;  // Of the last renewal.
    std::vector<Waker> waiting_;
    std::jthread thread_;
};

}  // namespace weirline::stages
