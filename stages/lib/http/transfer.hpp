#pragma once

#include "lib/common/handle.hpp"
#include "lib/http/head_reader.hpp"
#include "lib/http/host_rules.hpp"

#include <weirline/call.hpp>

#include <curl/curl.h>

#include <array>
#include <atomic>

namespace weirline::stages {

// One request with its redirects. The I/O thread owns it while it runs, and its worker otherwise.
class Transfer {
public:
    enum class State { running, wants_room, done };
    // A body that brings this much within each timeout is given time to finish.
    static constexpr Bytes least_progress = kibibytes(64);
    // A body of this size needs no more memory than the call's footprint.
    static constexpr Bytes first_allowance = kibibytes(16);

    Transfer(Request request, const HttpSettings& settings, Bytes allowance, Waker waker,
             std::shared_ptr<std::atomic<bool>> has_progressed = {});

    State state() const { return state_.load(std::memory_order_acquire); }
    // When it wants room: the size that its body may grow to after allow() and HttpLoop::resume().
    std::size_t allowance() const { return allowance_; }
    void allow();
    // Once it is done: the error if there is one, and otherwise a response with an accepted status.
    const std::optional<Error>& error() const { return error_; }
    Response& response() { return response_; }
    bool has_left_origin() const { return request_.has_left_origin; }
    // Keeps an unsent request from being sent, and says whether the server certainly did not act on it.
    bool withdraw();

    // The rest is for the I/O thread.
    bool needs_lookup() const { return !request_.url.host_is_address(); }
    // `on_address` is called when the host's name has been looked up, perhaps more than once.
    void set_up(CURL* easy, std::function<void()> on_address);
    void unpause(Waker waker);
    // Returns false if there is a redirect to follow or a rest to ask for, with another set_up().
    bool conclude(CURLcode code);
    [[nodiscard]] Waker announce(State state);

private:
    enum class Sending { not_yet, sent, withdrawn };

    void set_method_and_body(CURL* easy);
    void set_headers(CURL* easy);
    bool may_send(std::string_view address, int port);
    void begin_body();
    // These return what libcurl's callbacks do.
    std::size_t take_header(std::string_view line);
    std::size_t take_body(std::string_view bytes);
    std::size_t take_wanted(std::string_view bytes);
    std::size_t received() const { return response_.spool.size() + response_.body.size(); }
    void spill();
    bool may_resume(CURLcode code) const;
    void join_rest();
    bool is_redirect() const;
    void follow_redirect();

    Request request_;
    const HttpSettings& settings_;
    Waker waker_;
    std::atomic<State> state_{State::running};
    std::atomic<Sending> sending_{Sending::not_yet};
    std::optional<Error> error_;
    Response response_;
    std::size_t allowance_;
    const std::shared_ptr<std::atomic<bool>> has_progressed_;
    std::optional<Response> cut_;  // The first part of the body, while the rest is being asked for.
    std::size_t hop_start_ = 0;    // What had been received before this hop.
    std::size_t redirects_ = 0;
    bool has_taken_effect_ = false;  // A redirect has led on to its result.

    // Of the present hop.
    std::function<void()> on_address_;
    Handle<curl_slist, curl_slist_free_all> header_list_;
    std::array<char, CURL_ERROR_SIZE> error_text_{};
    AddressGuard guard_;
    HeadReader head_;
    std::size_t announced_ = 0;
    std::size_t unwanted_ = 0;
    std::size_t sends_ = 0;
    bool body_begun_ = false;
    bool wants_body_ = false;
    bool paused_ = false;
};

}  // namespace weirline::stages
