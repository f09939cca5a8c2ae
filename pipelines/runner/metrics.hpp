#pragma once

#include <weirline/detail/run.hpp>
#include <weirline/secrets.hpp>

#include <thread>

namespace httplib {
class Server;
}

namespace weirline::runner {

// In Prometheus's text format. Every label comes from the pipeline file, and none from the input.
std::string metrics_text(const std::string& pipeline, const Report& report, const Secrets& secrets);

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
