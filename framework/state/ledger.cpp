#include "ledger.hpp"

#include "folder.hpp"

#include <weirline/suggest.hpp>

namespace weirline::state {
namespace {

using detail::Blob;
using detail::SqlValue;

SqlValue or_null(std::optional<std::int64_t> number) { return number ? SqlValue(*number) : SqlValue(); }

std::string first_difference(const detail::PipelineShape& now, detail::Database& database) {
    std::map<std::string, std::string> earlier;
    for (auto rows = database.query("SELECT name, digest FROM shape"); rows.next();)
        earlier.emplace(rows.bytes(0), rows.bytes(1));
    const bool holds_digests = !earlier.empty() && earlier.begin()->second.size() == sizeof(detail::Digest);
    const auto changes = now.changes_since(earlier, holds_digests ? 1 : 2);
    return changes.empty() ? "" : changes.front().description;
}

}  // namespace

Ledger::Ledger(const std::string& folder, const Settings& settings)
    : folder_(folder), database_(open_database(folder)) {
    database_.begin();
    was_cut_off_ = holds(database_, "open");
    has_output_ = holds(database_, "has_output");
    check_shape(settings);
    if (settings.acknowledges) database_.script("CREATE INDEX IF NOT EXISTS items_by_id ON items(id)");
    // What these stand for is about to run again. A message that failed above the items never will.
    database_.run(settings.purpose == Purpose::retry || settings.acknowledges
                      ? "DELETE FROM failures WHERE holder IS NOT NULL"
                      : "DELETE FROM failures WHERE item IS NULL");
    if (!settings.is_partial && database_.number("SELECT 1 FROM failures WHERE item IS NOT NULL")) {
        throw StageError("state",
                         "the state in " + folder +
                             " holds items that the policy \"partial\" has half written; retry them under "
                             "that policy, or start over with --fresh",
                         Severity::fatal);
    }
}

void Ledger::check_shape(const Settings& settings) {
    const std::string difference = first_difference(settings.shape, database_);
    if (!difference.empty() && has_output_) {
        throw StageError(
            "state",
            difference + " since the state in " + folder_ +
                " was made, so going on would mix two kinds of output; undo that, or start over with --fresh",
            Severity::fatal);
    }
    database_.script("DELETE FROM shape");
    for (const auto& [name, bytes] : settings.shape.stored())
        database_.run("INSERT INTO shape VALUES (?, ?)", {name, Blob{bytes}});
    if (difference.empty()) return;
    // Nothing has succeeded yet, so a pipeline that was wrong can simply be mended.
    database_.script("DELETE FROM marks");
    if (settings.purpose != Purpose::retry && !settings.acknowledges)
        database_.script("DELETE FROM items; DELETE FROM failures");
}

// SQLite may end a transaction at an error. Were a later change let through, it would stand alone.
template <class Change>
void Ledger::change(Change apply) {
    const std::lock_guard lock(mutex_);
    if (has_given_up_) throw StageError("state", "cannot write the state in " + folder_, Severity::fatal);
    has_given_up_ = true;
    database_.begin();
    apply();
    has_given_up_ = false;
}

std::optional<std::string> Ledger::mark_of(const std::string& stage) {
    const std::lock_guard lock(mutex_);
    return database_.bytes("SELECT mark FROM marks WHERE stage = ?", {stage});
}

void Ledger::add_failure(const FailedRecord& failed, KeptItem* item) {
    const auto body = failed.record.body && failed.record.body->unread ? nullptr : failed.record.body;
    const std::string line = to_line(failed, body ? "stored" : "");
    change([&] {
        if (body && body != last_body_) {
            last_body_digest_ = detail::digest_of({body->loaded});
            last_body_ = body;
            database_.run("INSERT OR IGNORE INTO bodies VALUES (?, ?)",
                          {Blob{detail::bytes_of(last_body_digest_)}, Blob{body->loaded}});
        }
        database_.run("INSERT INTO failures(holder, stage, line, body) VALUES (?, ?, ?, ?)",
                      {item == nullptr ? SqlValue() : item->holder, failed.at.stage, line,
                       body ? Blob{detail::bytes_of(last_body_digest_)} : SqlValue()});
    });
    if (item != nullptr) item->has_failure_rows = true;
}

void Ledger::add_done(const KeptItem& item, bool has_output) {
    change([&] {
        if (item.retried_failure) {
            database_.run("DELETE FROM failures WHERE number = ?", {*item.retried_failure});
        } else {
            database_.run("REPLACE INTO items VALUES (?, ?, ?)",
                          {*item.position, Blob{detail::bytes_of(item.identity.id)}, item.identity.version});
        }
        if (item.replaces_earlier) database_.run("DELETE FROM failures WHERE item = ?", {*item.position});
        if (item.has_failure_rows)
            database_.run("UPDATE failures SET item = ?, holder = NULL WHERE holder = ?",
                          {or_null(item.position), item.holder});
        if ((has_output || !item.failed) && !std::exchange(has_output_, true))
            set_fact(database_, "has_output", true);
    });
}

// A new item's failures are listed until the next run. A retried record keeps its earlier line.
void Ledger::add_undone(const KeptItem& item) {
    if (item.retried_failure && item.has_failure_rows)
        change([&] { database_.run("DELETE FROM failures WHERE holder = ?", {item.holder}); });
}

void Ledger::forget(std::int64_t position) {
    change([&] {
        database_.run("DELETE FROM items WHERE position = ?", {position});
        database_.run("DELETE FROM failures WHERE item = ?", {position});
    });
}

void Ledger::commit(const std::map<std::string, std::string>& marks, std::optional<Closing> closing) {
    change([&] {
        for (const auto& [stage, mark] : marks)
            database_.run("REPLACE INTO marks VALUES (?, ?)", {stage, Blob{mark}});
        set_fact(database_, "open", !closing);
        set_fact(database_, "published", closing && closing->published);
        if (closing)
            database_.run(
                "DELETE FROM bodies WHERE digest NOT IN (SELECT body FROM failures WHERE body IS NOT NULL)");
        database_.commit();
    });
}

void Ledger::give_up() {
    const std::lock_guard lock(mutex_);
    has_given_up_ = true;
    database_.roll_back();
}

std::optional<DoneItems::Found> Ledger::find(const Identity& identity) {
    const std::lock_guard lock(mutex_);
    auto rows = database_.query(
        "SELECT position, version, EXISTS(SELECT 1 FROM failures WHERE item = position) FROM items WHERE id "
        "= ? ORDER BY version = ? DESC LIMIT 1",
        {Blob{detail::bytes_of(identity.id)}, identity.version});
    if (!rows.next()) return std::nullopt;
    return DoneItems::Found{rows.number(0), rows.number(1), rows.number(2) != 0};
}

std::int64_t Ledger::last_position() {
    const std::lock_guard lock(mutex_);
    return database_.number("SELECT max(position) FROM items").value_or(0);
}

std::int64_t Ledger::last_failure() {
    const std::lock_guard lock(mutex_);
    return database_.number("SELECT max(number) FROM failures").value_or(0);
}

std::optional<Ledger::StoredFailure> Ledger::next_failure(std::int64_t after, std::int64_t last) {
    const std::lock_guard lock(mutex_);
    auto rows = database_.query(
        "SELECT number, item, line, body FROM failures WHERE number > ? AND number <= ? ORDER BY number "
        "LIMIT 1",
        {after, last});
    if (!rows.next()) return std::nullopt;
    std::string body_path;
    StoredFailure stored{rows.number(0), rows.is_null(1) ? std::nullopt : std::optional(rows.number(1)),
                         from_line(rows.bytes(2), parser_, body_path)};
    if (stored.item)
        database_.bytes("SELECT id FROM items WHERE position = ?", {*stored.item})
            .value_or("")
            .copy(stored.item_id.data(), stored.item_id.size());
    if (auto& body = stored.failed.record.body; body && !body->unread) {
        const Blob digest{rows.bytes(3)};
        if (!last_body_ || digest.bytes != detail::bytes_of(last_body_digest_) ||
            last_body_->name != body->name || last_body_->type != body->type) {
            last_body_ = std::make_shared<const Body>(
                Body{database_.bytes("SELECT bytes FROM bodies WHERE digest = ?", {digest}).value(),
                     body->type, body->name});
            digest.bytes.copy(last_body_digest_.data(), last_body_digest_.size());
        }
        body = last_body_;
    }
    return stored;
}

}  // namespace weirline::state
