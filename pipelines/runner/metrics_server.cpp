#include "metrics.hpp"

#include <weirline/output_file.hpp>

#include <httplib.h>

#include <charconv>

namespace weirline::runner {
namespace {

constexpr std::size_t server_threads = 2;

std::pair<std::string, std::uint16_t> host_and_port(const std::string& address) {
    const std::size_t colon = address.rfind(':');
    const char* const end = address.data() + address.size();
    std::uint16_t port = 0;
    const auto [rest, problem] = std::from_chars(address.data() + (colon + 1), end, port);
    if (colon == std::string::npos || problem != std::errc() || rest != end)
        throw std::invalid_argument("--metrics takes HOST:PORT, such as 127.0.0.1:9464");
    std::string host = address.substr(0, colon);
    if (host.starts_with('[') && host.ends_with(']')) host = host.substr(1, host.size() - 2);
    return {host.empty() ? "0.0.0.0" : host, port};
}

}  // namespace

MetricsServer::MetricsServer(const std::string& address, std::function<std::string()> metrics)
    : server_(std::make_unique<httplib::Server>()) {
    const auto [host, wanted_port] = host_and_port(address);
    httplib::Server& server = *server_;
    server.new_task_queue = [] { return new httplib::ThreadPool(server_threads); };
    // The default lets a second run share the port. A connection that lingers would hold up the run's end.
    server.set_socket_options([](int socket) {
        const int yes = 1;
        ::setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes);
    });
    server.set_keep_alive_max_count(1)
        .set_keep_alive_timeout(1)
        .set_read_timeout(1)
        .set_write_timeout(1)
        .set_payload_max_length(0);
    server.Get("/metrics",
               [metrics = std::move(metrics)](const httplib::Request&, httplib::Response& response) {
                   response.set_content(metrics(), "text/plain; version=0.0.4; charset=utf-8");
               });
    server.Get("/healthz?", [](const httplib::Request&, httplib::Response& response) {
        response.set_content("ok\n", "text/plain");
    });

    errno = EADDRNOTAVAIL;  // It stands if the host's name is not found.
    const int port = wanted_port == 0                         ? server.bind_to_any_port(host)
                     : server.bind_to_port(host, wanted_port) ? wanted_port
                                                              : -1;
    if (port < 0) throw std::runtime_error(describe_errno("serve metrics at", address));
    address_ = address.substr(0, address.rfind(':') + 1) + std::to_string(port);
    thread_ = std::jthread([&server] { server.listen_after_bind(); });
    // Before this, stop() would do nothing.
    while (!server.is_running()) std::this_thread::yield();
}

MetricsServer::~MetricsServer() { server_->stop(); }

}  // namespace weirline::runner
