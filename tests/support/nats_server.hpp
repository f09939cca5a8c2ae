#pragma once

#include "support/http_server.hpp"
#include "support/workspace.hpp"

#include <fmt/format.h>
#include <netinet/in.h>
#include <sys/socket.h>

namespace weirline::testing {

// A connection to a loopback port, for protocols made of lines. It throws if nothing comes.
class BareConnection {
public:
    explicit BareConnection(int port) : socket_(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)) {
        const sockaddr_in address{
            AF_INET, htons(static_cast<std::uint16_t>(port)), {htonl(INADDR_LOOPBACK)}, {}};
        const timeval limit{patience.count(), 0};
        ::setsockopt(socket_.get(), SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof limit);
        if (::connect(socket_.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0)
            throw std::runtime_error(describe_errno("connect to", "a loopback port"));
    }

    void send(std::string_view bytes) const {
        ::send(socket_.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
    }
    // Gives what came before `end`.
    std::string read_to(std::string_view end) {
        while (unread_.find(end) == std::string::npos) {
            std::array<char, 4096> block{};
            const ssize_t size = ::recv(socket_.get(), block.data(), block.size(), 0);
            if (size <= 0) throw std::runtime_error("the server has said nothing more than: " + unread_);
            unread_.append(block.data(), static_cast<std::size_t>(size));
        }
        std::string before = unread_.substr(0, unread_.find(end));
        unread_.erase(0, before.size() + end.size());
        return before;
    }

private:
    FileDescriptor socket_;
    std::string unread_;
};

// Another program on a NATS server, which hears what is published to `subjects`.
class NatsClient {
public:
    struct Heard {
        std::string subject;
        std::string text;
        std::string reply;  // The subject for an answer, if one is wanted.
    };

    NatsClient(int port, const std::string& subjects) : connection_(port) {
        connection_.send(fmt::format("CONNECT {{\"verbose\":false}}\r\nSUB {} 1\r\nPING\r\n", subjects));
        connection_.read_to("PONG\r\n");
    }

    void publish(const std::string& subject, const std::string& text, const std::string& reply = "") const {
        connection_.send(fmt::format("PUB {} {} {}\r\n{}\r\n", subject, reply, text.size(), text));
    }
    Heard next() {
        connection_.read_to("MSG ");
        Heard heard{connection_.read_to(" "), {}, {}};
        connection_.read_to(" ");
        const std::string rest = connection_.read_to("\r\n");
        if (rest.find(' ') != std::string::npos) heard.reply = rest.substr(0, rest.find(' '));
        heard.text = connection_.read_to("\r\n");
        return heard;
    }

private:
    BareConnection connection_;
};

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
        std::this_thread::sleep_for(10ms);  // Asking without pause would slow the server down.
        try {
            BareConnection monitor(monitor_.number());
            monitor.send("GET /jsz?consumers=1&config=1 HTTP/1.0\r\n\r\n");
            monitor.read_to("\r\n\r\n");
            const std::string all = monitor.read_to("\n}") + "}";
            for (std::size_t index = 0;; ++index) {
                const std::string own = field(all, fmt::format("account_details.0.stream_detail.{}", index));
                if (field(own, "name") == stream) return field(own, path);
            }
        } catch (const std::exception&) {
            return "";
        }
    }

    NatsClient listen_to(const std::string& subjects) const { return {port_.number(), subjects}; }
    // Publishes, and gives the answer of JetStream.
    std::string ask(const std::string& subject, const std::string& text = "") const {
        NatsClient client = listen_to("answer");
        client.publish(subject, text, "answer");
        return client.next().text;
    }
    // The options of a stage that uses the stream "q".
    std::string queue(const std::string& options = "") const {
        return "{url: '" + url() + "', stream: q, " + options + "}";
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
