#include "postgres/connection.hpp"

#include <weirline/text.hpp>

#include <poll.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <condition_variable>

namespace weirline::stages {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::chrono::seconds longest_connecting(10);
// After a stop, a server that answers at once may still finish what is under way.
constexpr std::chrono::milliseconds time_after_stop(500);
constexpr int poll_milliseconds = 50;

bool starts_with_any(std::string_view sqlstate, std::initializer_list<std::string_view> starts) {
    return std::ranges::any_of(starts, [&](std::string_view start) { return sqlstate.starts_with(start); });
}

// Connection, rollback, too many connections, a shutdown, an idle session's end, and a standby that is not
// yet promoted.
bool may_pass(std::string_view sqlstate) {
    return starts_with_any(sqlstate, {"08", "40", "53300", "57P", "25P03", "25006"});
}

std::string first_line(std::string_view message) {
    return repair_utf8(std::string(trim(message.substr(0, message.find('\n')))));
}

}  // namespace

std::string problem_in_url(const std::string& url) {
    const Handle<PQconninfoOption, PQconninfoFree> parts(PQconninfoParse(url.c_str(), nullptr));
    // A bare word is a database's name.
    if (!parts)
        return url.find_first_of(":=/@") == std::string::npos
                   ? ""
                   : R"(it should be like postgresql://user@host/database, or like "host=… dbname=…")";
    for (const PQconninfoOption* part = parts.get(); part->keyword != nullptr; ++part) {
        const std::string_view key = part->keyword;
        const std::string_view value = part->val == nullptr ? "" : part->val;
        if ((key == "host" && !value.starts_with('/') && value.find('@', 1) != std::string_view::npos) ||
            (key == "port" && value.find_first_not_of("0123456789, ") != std::string_view::npos))
            return "its host or port is wrong; in a password, write @ as %40 and / as %2F";
    }
    return "";
}

bool PostgresError::blames_row() const {
    // Data, constraints, a trigger's exception, a value too large for an index, and a row security policy.
    return starts_with_any(sqlstate, {"22", "23", "27", "44", "P0", "54000"}) ||
           (sqlstate == "42501" && error().message.find("row-level") != std::string::npos);
}

std::int64_t PostgresRows::number(int row, int column) const {
    std::int64_t value = 0;
    std::from_chars(at(row, column).begin(), at(row, column).end(), value);
    return value;
}

PostgresConnection::PostgresConnection(const std::string& url, std::stop_token stop)
    : stop_(std::move(stop)) {
    // The URL may override what stands before it. The keepalives notice a server that has vanished.
    const std::array keys{"fallback_application_name",
                          "keepalives_idle",
                          "keepalives_interval",
                          "keepalives_count",
                          "dbname",
                          "client_encoding",
                          static_cast<const char*>(nullptr)};
    const std::array values{
        "weirline", "15", "5", "3", url.c_str(), "UTF8", static_cast<const char*>(nullptr)};
    connection_.reset(PQconnectStartParams(keys.data(), values.data(), 1));
    PGconn* const connection = connection_.get();
    PQsetNoticeProcessor(
        connection, [](void*, const char*) {}, nullptr);
    // Only then does a refused login come with its code.
    PQsetErrorVerbosity(connection, PQERRORS_VERBOSE);
    const TimePoint deadline = Clock::now() + longest_connecting;
    for (auto step = PGRES_POLLING_WRITING;
         PQstatus(connection) != CONNECTION_BAD && step != PGRES_POLLING_OK;
         step = PQconnectPoll(connection)) {
        if (!wait(step == PGRES_POLLING_READING ? POLLIN : POLLOUT, deadline))
            throw StageError("connection",
                             "PostgreSQL has not answered within " + to_string(longest_connecting),
                             Severity::transient);
    }
    if (PQstatus(connection) == CONNECTION_OK && PQsetnonblocking(connection, 1) == 0) return;
    const std::string message = PQerrorMessage(connection);
    // A refused login, a missing database, or no right to connect.
    const bool is_lasting =
        PQconnectionNeedsPassword(connection) != 0 ||
        std::ranges::any_of(std::array{":  28", ":  3D000", ":  42501", "certificate", "invalid "},
                            [&](const char* sign) { return message.find(sign) != std::string::npos; });
    throw StageError("connection", "cannot connect to PostgreSQL: " + first_line(message),
                     is_lasting ? Severity::fatal : Severity::transient);
}

void PostgresConnection::wait_with(std::stop_token stop) {
    stop_ = std::move(stop);
    stopped_at_.reset();
}

bool PostgresConnection::wait(short events, TimePoint deadline) {
    for (pollfd watched{PQsocket(connection_.get()), events, 0};;) {
        if (watched.fd < 0) lose();
        const TimePoint now = Clock::now();
        if (stop_.stop_requested() && !stopped_at_) stopped_at_ = now;
        if (stopped_at_ && now - *stopped_at_ > time_after_stop)
            throw StageError("stopped", "the wait for PostgreSQL was stopped");
        if (now > deadline) return false;
        if (::poll(&watched, 1, poll_milliseconds) > 0) return true;
    }
}

void PostgresConnection::lose() const {
    throw StageError("connection",
                     "the connection to PostgreSQL is lost: " + first_line(PQerrorMessage(connection_.get())),
                     Severity::transient);
}

void PostgresConnection::fail_with(const PostgresRows& result) const {
    const auto field = [&](int name) {
        const char* const text = PQresultErrorField(result.get(), name);
        return text == nullptr ? "" : first_line(text);
    };
    constexpr std::size_t longest_detail = 300;
    const std::string sqlstate = field(PG_DIAG_SQLSTATE);
    if (sqlstate.empty()) lose();
    const std::string detail = repair_utf8(field(PG_DIAG_MESSAGE_DETAIL).substr(0, longest_detail));
    throw PostgresError(
        {sqlstate.starts_with("23")   ? "constraint"
         : sqlstate.starts_with("22") ? "wrong_type"
                                      : "database",
         "PostgreSQL: " + field(PG_DIAG_MESSAGE_PRIMARY) + (detail.empty() ? "" : " (" + detail + ")"),
         may_pass(sqlstate) ? Severity::transient : Severity::permanent},
        sqlstate);
}

void PostgresConnection::flush() {
    for (int left = 0; (left = PQflush(connection_.get())) != 0;) {
        if (left < 0) lose();
        wait(POLLIN | POLLOUT);
        if (PQconsumeInput(connection_.get()) == 0) lose();
    }
}

void PostgresConnection::send(const std::string& sql, const Values& values, bool is_binary) {
    std::vector<const char*> texts;
    for (const std::string& value : values) texts.push_back(value.c_str());
    if (PQsendQueryParams(connection_.get(), sql.c_str(), static_cast<int>(texts.size()), nullptr,
                          texts.data(), nullptr, nullptr, is_binary ? 1 : 0) == 0)
        lose();
}

PostgresRows PostgresConnection::next_result() {
    while (PQisBusy(connection_.get()) != 0) {
        wait(POLLIN);
        if (PQconsumeInput(connection_.get()) == 0) lose();
    }
    return PostgresRows(PQgetResult(connection_.get()));
}

PostgresRows PostgresConnection::last_result() {
    flush();
    PostgresRows last;
    while (PostgresRows result = next_result()) {
        if (PQresultStatus(result.get()) == PGRES_COPY_IN) return result;
        if (!last || PQresultStatus(last.get()) != PGRES_FATAL_ERROR) last = std::move(result);
    }
    if (PQresultStatus(last.get()) == PGRES_FATAL_ERROR) fail_with(last);
    return last;
}

PostgresRows PostgresConnection::run(const std::string& sql, const Values& values) {
    if (!values.empty()) {
        send(sql, values, false);
    } else if (PQsendQuery(connection_.get(), sql.c_str()) == 0) {
        lose();
    }
    return last_result();
}

void PostgresConnection::copy(const std::string& sql, std::initializer_list<std::string_view> pieces) {
    constexpr std::size_t block = 1U << 17U;
    run(sql);
    for (std::string_view rest : pieces) {
        for (; !rest.empty(); rest.remove_prefix(std::min(block, rest.size()))) {
            if (PQputCopyData(connection_.get(), rest.data(),
                              static_cast<int>(std::min(block, rest.size()))) != 1)
                lose();
            flush();
        }
    }
    if (PQputCopyEnd(connection_.get(), nullptr) != 1) lose();
    last_result();
}

void PostgresConnection::stream(const std::string& sql, const Values& values, bool is_binary) {
    send(sql, values, is_binary);
    PQsetSingleRowMode(connection_.get());
    flush();
}

PostgresRows PostgresConnection::next_row() {
    PostgresRows result = next_result();
    const ExecStatusType status = PQresultStatus(result.get());
    if (status == PGRES_SINGLE_TUPLE) return result;
    while (next_result()) continue;
    if (status == PGRES_FATAL_ERROR) fail_with(result);
    return {};
}

std::optional<Error> PostgresConnection::attempt(const std::function<void()>& work) {
    run("SAVEPOINT attempt");
    try {
        work();
    } catch (const PostgresError& trouble) {
        if (!trouble.blames_row()) throw;
        run("ROLLBACK TO attempt; RELEASE attempt");
        return trouble.error();
    }
    run("RELEASE attempt");
    return std::nullopt;
}

void outlast_outage(const PostgresServer& server, const std::stop_token& stop,
                    const std::function<void()>& work, const std::function<void(const Error&)>& on_wait) {
    std::optional<TimePoint> began;
    for (Duration pause = std::chrono::milliseconds(10);;
         pause = std::min<Duration>(2 * pause, std::chrono::seconds(1))) {
        try {
            return work();
        } catch (const StageError& trouble) {
            Error error = trouble.error();
            if (error.severity != Severity::transient) throw;
            if (stop.stop_requested()) throw StageError("stopped", "the wait for PostgreSQL was stopped");
            if (!began) on_wait(error);
            began = began.value_or(Clock::now());
            error.message += "; gave up after connect_within, " + to_string(server.connect_within);
            if (Clock::now() - *began >= server.connect_within) throw StageError(std::move(error));
        }
        std::mutex mutex;
        std::unique_lock lock(mutex);
        std::condition_variable_any().wait_for(lock, stop, pause, [] { return false; });
    }
}

std::string to_bytea(std::string_view bytes) {
    constexpr std::string_view digits = "0123456789abcdef";
    std::string text = "\\x";
    for (const unsigned char byte : bytes) text.append({digits[byte / 16], digits[byte % 16]});
    return text;
}

std::string from_bytea(std::string_view text) {
    std::size_t size = 0;
    const Handle<unsigned char, PQfreemem> bytes(
        PQunescapeBytea(reinterpret_cast<const unsigned char*>(std::string(text).c_str()), &size));
    return {reinterpret_cast<const char*>(bytes.get()), size};
}

}  // namespace weirline::stages
