#pragma once

#include "support/http_server.hpp"
#include "support/workspace.hpp"

#include <fmt/format.h>

namespace weirline::testing {

// A real nats-server on free loopback ports, which keeps them and its store through a restart.
class NatsServer {
public:
    explicit NatsServer(const std::string& config = "") { start(config); }
    explicit NatsServer(std::nullopt_t /*not yet*/) {}

    void start(const std::string& config) {
        home.write("nats.conf", fmt::format("listen: 127.0.0.1:{}\nhttp: 127.0.0.1:{}\nserver_name: "
                                            "s{}\nlog_file: log\njetstream: {{store_dir: store}}\n{}",
                                            port_.number(), monitor_.number(), port_.number(), config));
        restart();
    }
    void restart() {
        process_.emplace(Strings{WEIRLINE_SOURCE "/scripts/tool", "nats-server", "-c", "nats.conf"},
                         home.folder());
        if (!eventually([this] { return port_.is_served(); })) throw std::runtime_error(home.read("log"));
    }
    void kill() { process_.reset(); }

    std::string url() const { return fmt::format("nats://127.0.0.1:{}", port_.number()); }
    std::string name() const { return fmt::format("s{}", port_.number()); }

    // What the server itself says of a stream, by a path such as "state.messages". Empty if it has none.
    std::string fact(const std::string& stream, const std::string& path) const {
        const std::string all =
            home.shell(fmt::format("curl -s '127.0.0.1:{}/jsz?consumers=1&config=1'", monitor_.number())).out;
        try {
            for (std::size_t index = 0;; ++index) {
                const std::string own = field(all, fmt::format("account_details.0.stream_detail.{}", index));
                if (field(own, "name") == stream) return field(own, path);
            }
        } catch (const std::exception&) {
            return "";
        }
    }

    // As another program would, over the bare protocol.
    void publish(const std::string& subject, const std::string& text) const {
        home.write("said", fmt::format("CONNECT {{\"verbose\":false}}\r\nPUB {} {}\r\n{}\r\nPING\r\n",
                                       subject, text.size(), text));
        home.shell(fmt::format("bash -c 'exec 3<>/dev/tcp/127.0.0.1/{}; cat said >&3; grep -m1 -q PONG <&3'",
                               port_.number()));
    }

    const Workspace home;

private:
    ReservedPort port_;
    ReservedPort monitor_;
    std::optional<Process> process_;
};

// Runs a pipeline as one of several in a folder.
inline std::unique_ptr<Process> start_one_of_many(const Workspace& here, const std::string& file,
                                                  const Strings& settings = {}) {
    Strings command{WEIRLINE_BINARY, "run", file};
    for (const std::string& setting : settings) command.insert(command.end(), {"--set", setting});
    return std::make_unique<Process>(command, here.folder(), here.environment);
}

}  // namespace weirline::testing
