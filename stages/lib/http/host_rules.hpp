#pragma once

// Where a request may go, when a server or a record has chosen its URL.

#include "lib/http/http.hpp"

#include <weirline/error.hpp>

#include <curl/curl.h>

namespace weirline::stages {

// Drops what is meant for the first origin only, if `next` has another.
// Throws StageError if the body holds a secret and `hosts` does not vouch for where it may go.
void move_request(Request& request, Url next, const HttpSettings& settings);

// Keeps a URL from a public address out of private networks. It judges the address of each connection,
// because a name may resolve differently each time. One serves one hop of a request.
class AddressGuard {
public:
    AddressGuard() = default;
    AddressGuard(const Request& request, const HttpSettings& settings);

    // Sets the handle up to open no connection that is refused. The guard must then stay in place.
    void watch(CURL* easy);
    // For a connection that is open, and may be an earlier request's.
    bool admits_connection(std::string_view address, int port);

    // Whether the URL came from a public address, or the answer does.
    bool has_met_public_address() const { return has_met_public_address_; }
    // Empty unless the guard is why the hop has failed.
    std::optional<Error> refusal() const;

private:
    bool is_private(std::string_view address, int port) const;
    curl_socket_t open_socket(const curl_sockaddr& peer);

    std::string host_;
    int port_ = 0;
    bool is_active_ = false;
    bool has_met_public_address_ = false;
    bool has_refused_ = false;
    bool has_admitted_ = false;
};

}  // namespace weirline::stages
