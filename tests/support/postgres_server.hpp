#pragma once

#include "support/http_server.hpp"
#include "support/workspace.hpp"

#include <fmt/format.h>

#include <csignal>

namespace weirline::testing {

inline Finished psql(const std::string& url, const std::string& sql) {
    Process client({"/usr/lib/postgresql/15/bin/psql", "-XAtq", url, "-c", sql}, "/",
                   {"PGCLIENTENCODING=UTF8"});
    client.close_input();
    return client.wait();
}

// The sorted rows. Throws if the statement fails.
inline Strings asked_of_postgres(const std::string& url, const std::string& sql) {
    const Finished done = psql(url, sql);
    if (done.exit_code != 0) throw std::runtime_error(sql + " failed: " + done.err);
    return sorted(lines_of(done.out));
}

// A real PostgreSQL on a free loopback port, which keeps that and its data through a restart.
class TestPostgres {
public:
    static bool has_pgvector() {
        return std::filesystem::exists(WEIRLINE_SOURCE "/build/tools/pgvector/bin/postgres");
    }

    explicit TestPostgres(std::string flavour = "") : flavour_(std::move(flavour)) { start(); }
    TestPostgres(const TestPostgres&) = delete;
    // A server that is only killed leaves its shared memory behind.
    ~TestPostgres() try { stop(); } catch (const std::exception&) {
        return;
    }

    void start() {
        process_.emplace(Strings{"bash", "-c", fmt::format(R"(exec "$0" . {} {} 2>>log)", port(), flavour_),
                                 WEIRLINE_SOURCE "/scripts/postgres"},
                         home.folder());
        const auto is_up = [this] {
            std::this_thread::sleep_for(10ms);
            return port_.is_served() && psql(url(), "SELECT").exit_code == 0;
        };
        if (!eventually(is_up)) throw std::runtime_error(home.read("log"));
    }
    // At once, as in a crash.
    void stop() {
        if (!process_) return;
        process_->signal(SIGQUIT);
        process_->wait();
        process_.reset();
    }
    void restart() {
        stop();
        start();
    }

    int port() const { return port_.number(); }
    std::string url(int through = 0) const {
        return fmt::format("postgresql://weirline@127.0.0.1:{}/postgres?sslmode=disable",
                           through == 0 ? port() : through);
    }
    Strings ask(const std::string& sql) const { return asked_of_postgres(url(), sql); }

    const Workspace home;

private:
    const std::string flavour_;
    ReservedPort port_;
    std::optional<Process> process_;
};

}  // namespace weirline::testing
