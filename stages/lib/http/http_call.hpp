#pragma once

#include "lib/http/http_client.hpp"
#include "lib/http/token_source.hpp"
#include "lib/http/unpacker.hpp"

#include <weirline/secrets.hpp>

namespace weirline::stages {

// A worker's request, from its sending to a whole, unpacked response. It serves one after another. It adds
// the stage's token, and after a 401 sends the request once more with a new one.
class HttpCall {
public:
    HttpCall(HttpClient& client, const HttpSettings& settings, const Secrets& secrets)
        : loop_(client.next_loop()), settings_(settings), secrets_(secrets) {}

    bool is_under_way() const { return transfer_ != nullptr || unsent_; }
    // Whether the server is giving, or has given, an accepted answer to the request under way.
    bool is_accepted() const {
        if (!transfer_) return false;
        const Transfer::State state = transfer_->state();
        return state == Transfer::State::wants_room ||
               (state == Transfer::State::done && !transfer_->error());
    }
    // For explained(). send() does this too.
    void name(const Request& request) { what_ = request.method + " " + request.url.public_text(); }
    void send(Request request, Call& call);
    // Returns false if the call has to wait. Throws StageError, also for a status that is not accepted.
    bool receive(Call& call);
    // These two are for when receive() has returned true or thrown.
    Response& response() { return transfer_->response(); }
    // The start of the body that came with an error of the kind "http", unless it is a web page.
    std::string complaint(const Error& error) const;
    // For an answer that has turned out to be an error. If it blames the token, the next call gets a new one.
    void suspect_token(std::string_view body);
    // Ends a request that was received.
    Response take();
    // Ends any request, and says whether it is certain that the server did not act on one.
    bool abandon() noexcept;
    // The same after receive() has thrown. Such a request takes nothing from a quota.
    bool end_failed(Call& call);

    // Names the latest request, quotes the server, and hides secrets.
    Error explained(Error error, const std::string& complaint = "") const;

private:
    void start(Request request, Call& call);
    bool start_with_token(Call& call);
    bool tries_another_token();
    bool unpack(Call& call);

    HttpLoop& loop_;
    const HttpSettings& settings_;
    const Secrets& secrets_;
    std::shared_ptr<Transfer> transfer_;
    std::optional<Unpacker> unpacker_;
    std::string what_;
    bool has_needed_room_ = false;
    const std::shared_ptr<std::atomic<bool>> has_progressed_ = std::make_shared<std::atomic<bool>>();

    // With a token, or offline: the request, until its answer stands.
    std::optional<Request> unsent_;
    std::optional<TokenSource::Token> token_;
    std::uint64_t awaited_renewal_ = 0;
    std::size_t refusals_ = 0;
};

}  // namespace weirline::stages
