#include "failure_table.hpp"

namespace weirline::state {
namespace {

SqlValue unless_zero(std::int64_t number) { return number == 0 ? SqlValue() : SqlValue(number); }

// A bad line is the same after lines have been added above it.
Digest failure_digest(const FailedRecord& failed) {
    Json::Object fields;
    for (const Record::Field& field : failed.record.fields()) {
        if (field.name != "line" || !field.value.is(Json::Type::number))
            fields.push_back({field.name, field.value});
    }
    return digest_of({failed.at.stage, failed.error.kind, to_json(std::move(fields))});
}

}  // namespace

void FailureTable::add(const FailedRecord& failed, Cause cause, std::int64_t holder) {
    const auto body = failed.record.body && failed.record.body->unread ? nullptr : failed.record.body;
    if (body && body != last_body_) {
        last_body_digest_ = digest_of({body->loaded});
        last_body_ = body;
        database_.run("INSERT OR IGNORE INTO bodies VALUES (?, ?)",
                      {Blob{bytes_of(last_body_digest_)}, Blob{body->loaded}});
    }
    database_.run("INSERT INTO failures(holder, stage, line, body, cause) VALUES (?, ?, ?, ?, ?)",
                  {unless_zero(holder), failed.at.stage, to_line(failed, body ? "stored" : ""),
                   body ? Blob{bytes_of(last_body_digest_)} : SqlValue(), static_cast<std::int64_t>(cause)});
}

void FailureTable::attach(std::int64_t holder, Position item) {
    database_.run("UPDATE failures SET item = ?, holder = NULL WHERE holder = ?",
                  {unless_zero(item), holder});
}

void FailureTable::deny_gone(Position item) {
    database_.run(
        "UPDATE failures SET cause = ? WHERE item = ? AND cause = ?",
        {static_cast<std::int64_t>(Cause::permanent), item, static_cast<std::int64_t>(Cause::gone)});
}

void FailureTable::remove(std::int64_t number) {
    database_.run("DELETE FROM failures WHERE number = ?", {number});
}

void FailureTable::remove_held_by(std::int64_t holder) {
    database_.run("DELETE FROM failures WHERE holder = ?", {holder});
}

void FailureTable::remove_of(Position item) { database_.run("DELETE FROM failures WHERE item = ?", {item}); }

void FailureTable::remove_unused_bodies() {
    last_body_.reset();
    database_.run(
        "DELETE FROM bodies WHERE digest NOT IN (SELECT body FROM failures WHERE body IS NOT NULL)");
}

FailureTable::Standing FailureTable::standing(Position item) {
    Standing standing;
    for (auto rows = database_.query("SELECT cause FROM failures WHERE item = ?", {item});
         !standing.may_pass && rows.next();) {
        const auto cause = static_cast<Cause>(rows.number(0));
        standing = {true, cause != Cause::permanent && cause != Cause::gone};
    }
    return standing;
}

std::int64_t FailureTable::last_number() {
    return database_.number("SELECT max(number) FROM failures").value_or(0);
}

std::optional<StoredFailure> FailureTable::next(std::int64_t after, bool with_body) {
    auto rows = database_.query(
        "SELECT number, item, cause, line FROM failures WHERE number > ? ORDER BY number LIMIT 1", {after});
    if (!rows.next()) return std::nullopt;
    std::string body_path;
    StoredFailure stored{rows.number(0), rows.number(1), static_cast<Cause>(rows.number(2)),
                         from_line(rows.bytes(3), parser_, body_path)};
    if (with_body) load_body(stored);
    return stored;
}

// The records made from one document come in a row, and share its body again.
void FailureTable::load_body(StoredFailure& stored) {
    std::shared_ptr<const Body>& body = stored.failed.record.body;
    if (!body || body->unread) return;
    const std::string digest =
        database_.bytes("SELECT body FROM failures WHERE number = ?", {stored.number}).value_or("");
    if (!last_body_ || digest != bytes_of(last_body_digest_) || last_body_->name != body->name ||
        last_body_->type != body->type) {
        last_body_ = std::make_shared<const Body>(
            Body{database_.bytes("SELECT bytes FROM bodies WHERE digest = ?", {Blob{digest}}).value_or(""),
                 body->type, body->name});
        digest.copy(last_body_digest_.data(), last_body_digest_.size());
    }
    body = last_body_;
}

void FailureTable::dismiss_for_good(const FailedRecord& failed) {
    database_.run("INSERT OR IGNORE INTO dismissed VALUES (?)", {Blob{bytes_of(failure_digest(failed))}});
}

bool FailureTable::is_dismissed(const FailedRecord& failed) {
    return database_
        .number("SELECT 1 FROM dismissed WHERE digest = ?", {Blob{bytes_of(failure_digest(failed))}})
        .has_value();
}

}  // namespace weirline::state
