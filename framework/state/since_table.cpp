#include "since_table.hpp"

#include <weirline/suggest.hpp>

#include <charconv>

namespace weirline::state {
namespace {

// SQLite compares numbers as numbers, and text by its bytes.
SqlValue comparable(const std::string& text) {
    if (!Json::from_number_token(text)) return text;
    const char* const end = text.data() + text.size();
    if (std::int64_t whole = 0; std::from_chars(text.data(), end, whole) == std::from_chars_result{end, {}})
        return whole;
    double number = 0;
    std::from_chars(text.data(), end, number);
    return number;
}

}  // namespace

Json cursor_value(const std::string& text) { return Json::from_number_token(text).value_or(Json(text)); }

Cursor SinceTable::find(const Digest& source, const std::string& first) {
    const std::int64_t number = *database_.number(
        "INSERT INTO cursors(source) VALUES (?1) ON CONFLICT DO UPDATE SET source = ?1 RETURNING number",
        {Blob{bytes_of(source)}});
    const auto reached = database_.bytes(R"(
        SELECT text FROM cursor_values WHERE cursor = ?1 AND is_listed AND coalesce(value < (
            SELECT min(value) FROM cursor_values
            WHERE cursor = ?1 AND EXISTS (SELECT 1 FROM failures WHERE failures.item = cursor_values.item)), 1)
        ORDER BY value DESC LIMIT 1)",
                                         {number});
    if (reached) {
        database_.run("UPDATE cursors SET text = ? WHERE number = ?", {*reached, number});
        database_.run("DELETE FROM cursor_values WHERE cursor = ? AND value <= ?",
                      {number, comparable(*reached)});
    }
    return {
        number,
        cursor_value(database_.bytes("SELECT text FROM cursors WHERE number = ?", {number}).value_or(first))};
}

void SinceTable::note(const Cursor& cursor, Position item, const std::string& value) {
    const std::string reached(cursor.value.text());
    // A number sorts before any text, so a cursor of the other type would never move.
    if (!reached.empty() && cursor_value(value).type() != cursor.value.type()) return;
    database_.run("INSERT OR IGNORE INTO cursor_values SELECT ?1, ?2, ?3, ?4, 0 WHERE ?2 > ?5 OR ?5 = ''",
                  {cursor.number, comparable(value), item, value, comparable(reached)});
}

void SinceTable::forget_unlisted() { database_.run("DELETE FROM cursor_values WHERE NOT is_listed"); }
void SinceTable::mark_listed() {
    database_.run("UPDATE cursor_values SET is_listed = 1 WHERE NOT is_listed");
}

}  // namespace weirline::state
