#include <weirline/database.hpp>
#include <weirline/digest.hpp>
#include <weirline/error.hpp>

#include <sqlite3.h>

#include <system_error>
#include <thread>

namespace weirline {
namespace {

constexpr std::chrono::milliseconds lock_patience = std::chrono::seconds(30);
constexpr std::chrono::milliseconds between_lock_tries{5};

// A null pointer would bind NULL.
const char* data_of(std::string_view bytes) { return bytes.empty() ? "" : bytes.data(); }

struct Binder {
    int operator()(std::monostate /*null*/) const { return sqlite3_bind_null(statement, place); }
    int operator()(std::int64_t number) const { return sqlite3_bind_int64(statement, place, number); }
    int operator()(double number) const { return sqlite3_bind_double(statement, place, number); }
    int operator()(std::string_view text) const {
        return sqlite3_bind_text64(statement, place, data_of(text), text.size(), nullptr, SQLITE_UTF8);
    }
    int operator()(Blob blob) const {
        return sqlite3_bind_blob64(statement, place, data_of(blob.bytes), blob.bytes.size(), nullptr);
    }

    sqlite3_stmt* statement;
    int place;
};

void sql_digest(sqlite3_context* call, int /*count*/, sqlite3_value** values) {
    const auto* data = static_cast<const char*>(sqlite3_value_blob(values[0]));
    const auto size = static_cast<std::size_t>(sqlite3_value_bytes(values[0]));
    sqlite3_result_int64(call, first_bits_of(digest_of({std::string_view(data, size)})));
}

}  // namespace

SqlRows::~SqlRows() { sqlite3_reset(statement_); }

bool SqlRows::next() {
    const int status = sqlite3_step(statement_);
    if (status != SQLITE_ROW && status != SQLITE_DONE) database_.fail();
    return status == SQLITE_ROW;
}

bool SqlRows::is_null(int column) const { return sqlite3_column_type(statement_, column) == SQLITE_NULL; }

std::int64_t SqlRows::number(int column) const { return sqlite3_column_int64(statement_, column); }

std::optional<std::int64_t> SqlRows::number_or_null(int column) const {
    return is_null(column) ? std::nullopt : std::optional(number(column));
}

std::string_view SqlRows::bytes(int column) const {
    const auto* data = static_cast<const char*>(sqlite3_column_blob(statement_, column));
    return {data, static_cast<std::size_t>(sqlite3_column_bytes(statement_, column))};
}

SqlValue SqlRows::value(int column) const {
    switch (sqlite3_column_type(statement_, column)) {
        case SQLITE_INTEGER: return number(column);
        case SQLITE_FLOAT: return sqlite3_column_double(statement_, column);
        case SQLITE_TEXT: return bytes(column);
        case SQLITE_BLOB: return Blob{bytes(column)};
        default: return {};
    }
}

int SqlRows::column_count() const { return sqlite3_column_count(statement_); }

std::string_view SqlRows::name(int column) const { return sqlite3_column_name(statement_, column); }

void Database::Release::operator()(sqlite3* connection) const { sqlite3_close_v2(connection); }
void Database::Release::operator()(sqlite3_stmt* statement) const { sqlite3_finalize(statement); }

Database::Database(const std::string& path) : name_(path.empty() ? "a temporary database" : path) {
    // So that no name is read as a URI, or as ":memory:".
    const std::string plain = path.empty() || path.starts_with('/') ? path : "./" + path;
    sqlite3* connection = nullptr;
    const int status =
        sqlite3_open_v2(plain.c_str(), &connection,
                        SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX, nullptr);
    connection_.reset(connection);
    if (status != SQLITE_OK ||
        sqlite3_create_function(connection, "weirline_digest", 1, SQLITE_UTF8 | SQLITE_DETERMINISTIC, nullptr,
                                sql_digest, nullptr, nullptr) != SQLITE_OK)
        fail();
    sqlite3_busy_timeout(connection, static_cast<int>(lock_patience.count()));
}

void Database::script(const std::string& sql) {
    if (sqlite3_exec(connection_.get(), sql.c_str(), nullptr, nullptr, nullptr) != SQLITE_OK) fail();
}

SqlRows Database::query(std::string_view sql, const SqlValue* values, std::size_t count) {
    auto known = statements_.find(sql);
    if (known == statements_.end()) {
        sqlite3_stmt* made = nullptr;
        if (sqlite3_prepare_v2(connection_.get(), sql.data(), static_cast<int>(sql.size()), &made, nullptr) !=
            SQLITE_OK)
            fail();
        known = statements_.emplace(sql, made).first;
    }
    sqlite3_stmt* statement = known->second.get();
    for (std::size_t index = 0; index < count; ++index) {
        if (std::visit(Binder{statement, static_cast<int>(index + 1)}, values[index]) != SQLITE_OK) fail();
    }
    return {*this, statement};
}

std::optional<std::int64_t> Database::number(std::string_view sql, std::initializer_list<SqlValue> values) {
    SqlRows rows = query(sql, values);
    return rows.next() ? rows.number_or_null(0) : std::nullopt;
}

std::optional<std::string> Database::bytes(std::string_view sql, std::initializer_list<SqlValue> values) {
    SqlRows rows = query(sql, values);
    return rows.next() && !rows.is_null(0) ? std::optional(std::string(rows.bytes(0))) : std::nullopt;
}

void Database::begin() {
    if (sqlite3_get_autocommit(connection_.get()) != 0) run("BEGIN IMMEDIATE");
}

void Database::commit() {
    if (sqlite3_get_autocommit(connection_.get()) == 0) run("COMMIT");
}

void Database::roll_back() {
    if (sqlite3_get_autocommit(connection_.get()) == 0) run("ROLLBACK");
}

std::int64_t Database::changes() const { return sqlite3_changes64(connection_.get()); }

std::int64_t Database::last_row_number() const { return sqlite3_last_insert_rowid(connection_.get()); }

void Database::copy_from(const Database& other) {
    sqlite3_backup* copy = sqlite3_backup_init(connection_.get(), "main", other.connection_.get(), "main");
    const bool is_whole = copy != nullptr && sqlite3_backup_step(copy, -1) == SQLITE_DONE;
    if (sqlite3_backup_finish(copy) != SQLITE_OK || !is_whole) fail();
}

void Database::wait_with(std::stop_token stop) {
    const auto tries_again = [](void* state, int tries) {
        auto& wait = *static_cast<LockWait*>(state);
        const auto now = std::chrono::steady_clock::now();
        if (tries == 0) wait.began = now;
        if (wait.stop.stop_requested() || now - wait.began >= lock_patience) return 0;
        std::this_thread::sleep_for(between_lock_tries);
        return 1;
    };
    lock_wait_ = std::make_unique<LockWait>(LockWait{std::move(stop)});
    sqlite3_busy_handler(connection_.get(), tries_again, lock_wait_.get());
}

void Database::fail() const {
    std::string message = name_ + ": " + sqlite3_errmsg(connection_.get());
    const int code = sqlite3_errcode(connection_.get());
    const int cause = sqlite3_system_errno(connection_.get());
    if ((code == SQLITE_IOERR || code == SQLITE_CANTOPEN) && cause != 0)
        message += " (" + std::generic_category().message(cause) + ")";
    if (code == SQLITE_BUSY && lock_wait_)
        throw StageError(lock_wait_->stop.stop_requested() ? "stopped" : "locked", message,
                         Severity::transient);
    const bool refuses_row = code == SQLITE_CONSTRAINT || code == SQLITE_MISMATCH;
    throw StageError(refuses_row ? "constraint" : "database", message, Severity::fatal);
}

}  // namespace weirline
