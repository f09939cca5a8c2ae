#pragma once

#include "fetch/http.hpp"
#include "support/compression.hpp"
#include "support/handle.hpp"

#include <weirline/call.hpp>

#include <curl/curl.h>

#include <array>
#include <atomic>

namespace weirline::stages {

// One request with its redirects. The I/O thread owns it from HttpClient::start() until is_done().
class Transfer {
public:
    Transfer(Request request, const HttpSettings& settings, Waker waker);

    bool is_done() const { return done_.load(std::memory_order_acquire); }
    // Once it is done: the error if there is one, and otherwise a response with an accepted status.
    const std::optional<Error>& error() const { return error_; }
    Response& response() { return response_; }

    // The rest is for the I/O thread.
    bool needs_lookup() const { return !request_.url.host_is_address(); }
    // `on_address` is called when the host's name has been looked up, perhaps more than once.
    void set_up(CURL* easy, std::function<void()> on_address);
    // Returns false if there is a redirect to follow, with another set_up().
    bool conclude(CURLcode code);
    void announce();

private:
    void set_method_and_body(CURL* easy);
    void set_headers(CURL* easy);
    void take_header(std::string_view line);
    void begin_body();
    bool take_body(std::string_view bytes);
    bool is_redirect() const;
    void follow_redirect();
    Error status_error() const;
    Error network_error(CURLcode code) const;

    Request request_;
    const HttpSettings& settings_;
    Waker waker_;
    std::atomic<bool> done_{false};
    std::optional<Error> error_;
    Response response_;
    std::size_t redirects_ = 0;

    // Of the present hop.
    std::function<void()> on_address_;
    Handle<curl_slist, curl_slist_free_all> header_list_;
    std::array<char, CURL_ERROR_SIZE> error_text_{};
    std::unique_ptr<Decompressor> decompressor_;
    std::size_t header_bytes_ = 0;
    std::size_t received_ = 0;
    std::size_t sends_ = 0;
    bool body_begun_ = false;
    bool wants_body_ = false;
};

}  // namespace weirline::stages
