#include "support/http_server.hpp"

#include <weirline/text.hpp>

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>

#include <array>
#include <optional>
#include <sstream>

namespace weirline::testing {
namespace {

constexpr int yes = 1;

sockaddr_in loopback(int port) {
    sockaddr_in address{};
    address.sin_family = AF_INET;
    address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    address.sin_port = htons(static_cast<std::uint16_t>(port));
    return address;
}

bool receive(int socket, std::string& buffer, const std::stop_token& stop) {
    std::array<char, 16384> block{};
    const ssize_t size =
        wait_for_descriptor(socket, POLLIN, stop) ? ::recv(socket, block.data(), block.size(), 0) : 0;
    if (size > 0) buffer.append(block.data(), static_cast<std::size_t>(size));
    return size > 0;
}

std::optional<HttpRequest> read_request(int socket, std::string& buffer, const std::stop_token& stop) {
    while (buffer.find("\r\n\r\n") == std::string::npos) {
        if (!receive(socket, buffer, stop)) return std::nullopt;
    }
    const std::size_t head_size = buffer.find("\r\n\r\n") + 4;
    std::istringstream head(buffer.substr(0, head_size));
    HttpRequest request;
    std::string line;
    std::getline(head >> request.method >> request.target, line);
    while (std::getline(head, line) && line != "\r") {
        const std::size_t colon = line.find(':');
        request.headers[ascii_lower(line.substr(0, colon))] = trim(line.substr(colon + 1));
    }
    const std::size_t body_size = std::stoul("0" + request.header("content-length"));
    while (buffer.size() < head_size + body_size) {
        if (!receive(socket, buffer, stop)) return std::nullopt;
    }
    request.body = buffer.substr(head_size, body_size);
    buffer.erase(0, head_size + body_size);
    return request;
}

}  // namespace

void Exchange::leave() {
    if (!std::exchange(left_, true)) in_flight_.leave();
}

void Exchange::respond(int status, std::string_view body, const std::string& headers) {
    // Before the answer goes out, or the client's next request could be counted beside this one.
    leave();
    std::string answer = "HTTP/1.1 " + std::to_string(status) +
                         " Status\r\nContent-Length: " + std::to_string(body.size()) + "\r\n" + headers +
                         "\r\n";
    if (request.method != "HEAD") answer += body;
    keeps_alive_ = send(answer);
}

bool Exchange::send(std::string_view bytes) const {
    while (!bytes.empty() && !stop_.stop_requested() && wait_for_descriptor(socket_, POLLOUT, stop_)) {
        const ssize_t sent = ::send(socket_, bytes.data(), bytes.size(), MSG_NOSIGNAL | MSG_DONTWAIT);
        if (sent < 0 && errno != EAGAIN) return false;
        bytes.remove_prefix(static_cast<std::size_t>(std::max<ssize_t>(sent, 0)));
    }
    return bytes.empty();
}

void Exchange::hang() const { wait_for_descriptor(socket_, POLLRDHUP, stop_); }

HttpServer::HttpServer(std::function<void(Exchange&)> handler) : handler_(std::move(handler)) {
    ReservedPort port;
    port_ = port.number();
    listener_ = std::move(port).take_socket();
    ::listen(listener_.get(), SOMAXCONN);
    acceptor_ = std::jthread([this](const std::stop_token& stop) { accept_all(stop); });
}

void HttpServer::accept_all(const std::stop_token& stop) {
    std::vector<std::jthread> threads;
    while (!stop.stop_requested() && wait_for_descriptor(listener_.get(), POLLIN, stop)) {
        FileDescriptor socket(::accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC));
        ::setsockopt(socket.get(), IPPROTO_TCP, TCP_NODELAY, &yes, sizeof yes);
        ++connections_;
        threads.emplace_back([this, socket = std::move(socket), stop] {
            serve(socket.get(), stop);
            ::shutdown(socket.get(), SHUT_RDWR);
        });
    }
}

void HttpServer::serve(int socket, const std::stop_token& stop) {
    std::string buffer;
    while (std::optional<HttpRequest> request = read_request(socket, buffer, stop)) {
        {
            const std::lock_guard lock(mutex_);
            requests_.push_back(*request);
        }
        Exchange exchange(std::move(*request), socket, in_flight_, stop);
        handler_(exchange);
        if (!exchange.keeps_alive()) return;
    }
}

std::vector<HttpRequest> HttpServer::requests() const {
    const std::lock_guard lock(mutex_);
    return requests_;
}

std::size_t HttpServer::request_count() const {
    const std::lock_guard lock(mutex_);
    return requests_.size();
}

ReservedPort::ReservedPort() : socket_(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)) {
    sockaddr_in address = loopback(0);
    socklen_t size = sizeof address;
    if (::bind(socket_.get(), reinterpret_cast<sockaddr*>(&address), size) != 0 ||
        ::getsockname(socket_.get(), reinterpret_cast<sockaddr*>(&address), &size) != 0) {
        throw std::runtime_error(describe_errno("bind", "a loopback port"));
    }
    ::setsockopt(socket_.get(), SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes);
    number_ = ntohs(address.sin_port);
}

bool ReservedPort::is_served() const {
    const FileDescriptor probe(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
    const sockaddr_in address = loopback(number_);
    return ::connect(probe.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0;
}

}  // namespace weirline::testing
