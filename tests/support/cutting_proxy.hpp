#pragma once

#include "support/http_server.hpp"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>

#include <array>

namespace weirline::testing {

// Stands between clients and a loopback server, and can drop a connection in place of a message.
class CuttingProxy {
public:
    explicit CuttingProxy(int server_port) : server_port_(server_port) {
        ReservedPort reserved;
        port_ = reserved.number();
        listener_ = std::move(reserved).take_socket();
        ::listen(listener_.get(), 8);
        thread_ = std::jthread([this](const std::stop_token& stop) {
            std::vector<std::jthread> relays;
            while (wait_for_descriptor(listener_.get(), POLLIN, stop)) {
                const int client = ::accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC);
                relays.emplace_back([this, client, stop] { relay(FileDescriptor(client), stop); });
            }
        });
    }

    int port() const { return port_; }
    // Counted from now, in both directions. 0 is never. Says whether the cut before was still to come.
    bool cut_at(std::size_t message, std::function<void()> then = {}) {
        const std::lock_guard lock(mutex_);
        then_ = std::move(then);
        return std::exchange(left_, message) > 0;
    }

private:
    void relay(FileDescriptor client, const std::stop_token& stop) {
        const FileDescriptor server(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
        const sockaddr_in address{
            AF_INET, htons(static_cast<std::uint16_t>(server_port_)), {htonl(INADDR_LOOPBACK)}, {}};
        if (::connect(server.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0) return;
        std::array<pollfd, 2> ends{{{client.get(), POLLIN, 0}, {server.get(), POLLIN, 0}}};
        for (const int on = 1; const pollfd& end : ends)
            ::setsockopt(end.fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
        for (std::array<char, 65536> bytes{}; !stop.stop_requested();) {
            if (::poll(ends.data(), ends.size(), 20) <= 0) continue;
            const std::size_t from = ends[0].revents != 0 ? 0 : 1;
            const ssize_t size = ::recv(ends.at(from).fd, bytes.data(), bytes.size(), 0);
            if (size <= 0 || cuts() ||
                ::send(ends.at(1 - from).fd, bytes.data(), static_cast<std::size_t>(size), MSG_NOSIGNAL) !=
                    size)
                return;
        }
    }

    bool cuts() {
        const std::lock_guard lock(mutex_);
        if (left_ == 0 || --left_ > 0) return false;
        if (then_) then_();
        return true;
    }

    const int server_port_;
    int port_ = 0;
    FileDescriptor listener_;
    std::mutex mutex_;
    std::size_t left_ = 0;
    std::function<void()> then_;
    std::jthread thread_;
};

}  // namespace weirline::testing
