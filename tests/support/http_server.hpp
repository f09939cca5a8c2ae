#pragma once

#include "support/waiting.hpp"

#include <weirline/output_file.hpp>

#include <functional>
#include <map>
#include <mutex>
#include <stop_token>
#include <string>
#include <thread>
#include <vector>

namespace weirline::testing {

struct HttpRequest {
    std::string header(const std::string& name) const {
        return headers.contains(name) ? headers.at(name) : "";
    }

    std::string method;
    std::string target;
    std::map<std::string, std::string> headers;  // Names in lower case.
    std::string body;
};

// One request, and the means to answer it well or badly. Without an answer, the connection is closed.
class Exchange {
public:
    Exchange(HttpRequest asked, int socket, Overlap& in_flight, std::stop_token stop)
        : request(std::move(asked)), socket_(socket), in_flight_(in_flight), stop_(std::move(stop)) {
        in_flight_.enter();
    }
    ~Exchange() { leave(); }

    // Each of `headers` ends in CRLF.
    void respond(int status, std::string_view body = "",
                 const std::string& headers = "Content-Type: text/plain\r\n");
    // Sends raw bytes, and says whether the client is still there. The connection closes afterwards.
    bool send(std::string_view bytes) const;
    // Returns when the client gives up, or the server stops.
    void hang() const;
    bool keeps_alive() const { return keeps_alive_; }

    const HttpRequest request;

private:
    void leave();

    int socket_;
    Overlap& in_flight_;
    std::stop_token stop_;
    bool left_ = false;
    bool keeps_alive_ = false;
};

// A loopback server with a thread for each connection. It is written on bare sockets because tests
// need to break the protocol, and to accept hundreds of connections at once.
class HttpServer {
public:
    explicit HttpServer(std::function<void(Exchange&)> handler);

    int port() const { return port_; }
    std::string url(const std::string& path = "") const {
        return "http://127.0.0.1:" + std::to_string(port_) + path;
    }
    std::vector<HttpRequest> requests() const;
    std::size_t request_count() const;
    std::size_t connections() const { return connections_; }
    const Overlap& in_flight() const { return in_flight_; }

private:
    void accept_all(const std::stop_token& stop);
    void serve(int socket, const std::stop_token& stop);

    std::function<void(Exchange&)> handler_;
    FileDescriptor listener_;
    int port_ = 0;
    mutable std::mutex mutex_;
    std::vector<HttpRequest> requests_;
    std::atomic<std::size_t> connections_{0};
    Overlap in_flight_;
    std::jthread acceptor_;
};

// Holds a loopback port on which nothing listens. A server that sets SO_REUSEADDR can still take it.
class ReservedPort {
public:
    ReservedPort();
    int number() const { return number_; }
    FileDescriptor take_socket() && { return std::move(socket_); }
    bool is_served() const;

private:
    FileDescriptor socket_;
    int number_ = 0;
};

}  // namespace weirline::testing
