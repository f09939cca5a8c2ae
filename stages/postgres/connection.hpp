#pragma once

#include "lib/common/handle.hpp"

#include <weirline/config.hpp>
#include <weirline/error.hpp>

#include <libpq-fe.h>

#include <functional>
#include <stop_token>

namespace weirline::stages {

struct PostgresServer {
    std::string url;
    Duration connect_within = std::chrono::seconds(60);
};

// Empty if libpq takes the URL. It never quotes the URL, which may hold a password.
std::string problem_in_url(const std::string& url);

// What the server has said to a statement.
class PostgresError : public StageError {
public:
    PostgresError(Error error, std::string code) : StageError(std::move(error)), sqlstate(std::move(code)) {}

    // Whether one row's values are at fault, and not the statement or the server.
    bool blames_row() const;

    std::string sqlstate;
};

class PostgresRows {
public:
    PostgresRows() = default;
    explicit PostgresRows(PGresult* result) : result_(result) {}

    explicit operator bool() const { return result_ != nullptr; }
    PGresult* get() const { return result_.get(); }
    int size() const { return PQntuples(get()); }
    std::string_view at(int row, int column) const {
        return {PQgetvalue(get(), row, column), static_cast<std::size_t>(PQgetlength(get(), row, column))};
    }
    std::string text(int row, int column) const { return std::string(at(row, column)); }
    std::int64_t number(int row, int column) const;
    // Whether there is a first row that starts with true.
    bool holds() const { return size() > 0 && at(0, 0) == "t"; }

private:
    Handle<PGresult, PQclear> result_;
};

// A session whose every wait a stop token can end. Errors are StageErrors, and transient if the connection is
// lost.
class PostgresConnection {
public:
    using Values = std::vector<std::string>;

    PostgresConnection(const std::string& url, std::stop_token stop);

    void wait_with(std::stop_token stop);

    // Without values it may be several statements. Gives the rows of the last.
    PostgresRows run(const std::string& sql, const Values& values = {});
    // `sql` is a COPY FROM STDIN.
    void copy(const std::string& sql, std::initializer_list<std::string_view> pieces);
    // Starts a query whose rows come one at a time from next_row(), which gives nothing after the last.
    void stream(const std::string& sql, const Values& values = {}, bool is_binary = false);
    PostgresRows next_row();

    // Runs `work` in a savepoint, and undoes it if a row is refused.
    std::optional<Error> attempt(const std::function<void()>& work);

private:
    void send(const std::string& sql, const Values& values, bool is_binary);
    void flush();
    PostgresRows next_result();
    PostgresRows last_result();
    // Returns false at `deadline`.
    bool wait(short events, TimePoint deadline = TimePoint::max());
    [[noreturn]] void fail_with(const PostgresRows& result) const;
    [[noreturn]] void lose() const;

    Handle<PGconn, PQfinish> connection_;
    std::stop_token stop_;
    std::optional<TimePoint> stopped_at_;
};

// Calls `work` again while its errors are transient, until `connect_within` has passed since the first.
// `on_wait` hears of that one.
void outlast_outage(const PostgresServer& server, const std::stop_token& stop,
                    const std::function<void()>& work, const std::function<void(const Error&)>& on_wait);

// Bytes as a parameter of the type bytea, and back.
std::string to_bytea(std::string_view bytes);
std::string from_bytea(std::string_view text);

}  // namespace weirline::stages
