#pragma once

#include <weirline/detail/run.hpp>

#include <thread>

namespace httplib {
class Server;
}

namespace weirline::runner {

// Serves /metrics and /health for as long as it lives.
class MetricsServer {
public:
    // Throws std::invalid_argument unless `address` is HOST:PORT, and std::runtime_error if it is taken.
    MetricsServer(const std::string& address, std::function<std::string()> metrics);
    ~MetricsServer();

    // With the port that a 0 stood for.
    const std::string& address() const { return address_; }

private:
    std::unique_ptr<httplib::Server> server_;
    std::string address_;
    std::jthread thread_;
};

}  // namespace weirline::runner
