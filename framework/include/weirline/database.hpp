#pragma once

// SQLite. Errors are fatal StageErrors that name the file. One thread at a time uses a Database.
// Its SQL has weirline_digest(TEXT), which gives a number.

#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <variant>

struct sqlite3;
struct sqlite3_stmt;

namespace weirline {

struct Blob {
    std::string_view bytes;
};
using SqlValue = std::variant<std::monostate, std::int64_t, double, std::string_view, Blob>;

inline SqlValue or_null(std::optional<std::int64_t> number) {
    return number ? SqlValue(*number) : SqlValue();
}

class Database;

// The rows of one statement. What it was given must outlive it.
class SqlRows {
public:
    SqlRows(const Database& database, sqlite3_stmt* statement) : database_(database), statement_(statement) {}
    SqlRows(const SqlRows&) = delete;
    ~SqlRows();

    bool next();
    bool is_null(int column) const;
    std::int64_t number(int column) const;
    std::optional<std::int64_t> number_or_null(int column) const;
    // Valid until next().
    std::string_view bytes(int column) const;
    SqlValue value(int column) const;
    int column_count() const;
    std::string_view name(int column) const;

private:
    const Database& database_;
    sqlite3_stmt* statement_;
};

class Database {
public:
    // An empty path makes a temporary one, which spills to disk.
    explicit Database(const std::string& path);

    // Several statements, with no parameters.
    void script(const std::string& sql);
    // Each distinct `sql` is prepared once and kept, so it must come from a fixed set.
    SqlRows query(std::string_view sql, const SqlValue* values, std::size_t count);
    SqlRows query(std::string_view sql, std::initializer_list<SqlValue> values = {}) {
        return query(sql, values.begin(), values.size());
    }
    void run(std::string_view sql, std::initializer_list<SqlValue> values = {}) { query(sql, values).next(); }
    // The first column of the first row. Empty for none, or for NULL.
    std::optional<std::int64_t> number(std::string_view sql, std::initializer_list<SqlValue> values = {});
    std::optional<std::string> bytes(std::string_view sql, std::initializer_list<SqlValue> values = {});

    // These do nothing if a transaction is, or is not, open already.
    void begin();
    void commit();
    void roll_back();

    // How many rows the last statement changed.
    std::int64_t changes() const;
    std::int64_t last_row_number() const;
    // Replaces all that it holds with what `other` holds, in one transaction.
    void copy_from(const Database& other);
    // From now on `stop` ends a wait for another program's lock, and such a wait's error is transient.
    void wait_with(std::stop_token stop);

    [[noreturn]] void fail() const;

private:
    struct Release {
        void operator()(sqlite3* connection) const;
        void operator()(sqlite3_stmt* statement) const;
    };

    struct LockWait {
        std::stop_token stop;
        std::chrono::steady_clock::time_point began{};
    };

    std::string name_;
    std::unique_ptr<LockWait> lock_wait_;
    std::unique_ptr<sqlite3, Release> connection_;
    std::map<std::string, std::unique_ptr<sqlite3_stmt, Release>, std::less<>> statements_;
};

}  // namespace weirline
