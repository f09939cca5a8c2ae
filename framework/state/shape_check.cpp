#include "shape_check.hpp"

#include "failure_table.hpp"

namespace weirline::state {
namespace {

constexpr std::size_t most_failures_read = 10'000;

// The option is named as in "size", "unsupported: skip", "pages.max" or pages.max.
bool recommends(std::string_view message, const std::string& option) {
    const auto has = [&](const std::string& text) { return message.find(text) != std::string_view::npos; };
    return !has("--fresh") && (has('"' + option + '"') || has('"' + option + ':') ||
                               has('"' + option + '.') || has(' ' + option + '.'));
}

// A message that tells the user to change an option would be a trap if the change were then refused.
bool was_recommended(Database& database, const detail::ShapeChange& change) {
    if (change.option.empty()) return false;
    if (recommends(database.bytes("SELECT message FROM advice WHERE stage = ?", {change.stage}).value_or(""),
                   change.option))
        return true;
    FailureTable failures(database);
    std::size_t read = 0;
    for (auto rows = database.query("SELECT number FROM failures WHERE stage = ?", {change.stage});
         read++ < most_failures_read && rows.next();) {
        if (recommends(failures.next(rows.number(0) - 1, false)->failed.error.message, change.option))
            return true;
    }
    return false;
}

std::vector<detail::ShapeChange> changes_of(Database& database, const Settings& settings) {
    std::map<std::string, std::string> earlier;
    for (auto rows = database.query("SELECT name, digest FROM shape"); rows.next();)
        earlier.emplace(rows.bytes(0), rows.bytes(1));
    if (earlier.empty()) return {};
    auto changes =
        settings.shape.changes_since(earlier, static_cast<int>(get_fact(database, fact::shape_format)));
    std::erase_if(changes, [&](const detail::ShapeChange& change) {
        return settings.changeable.contains({change.stage, change.option}) ||
               (holds(database, fact::has_output) && was_recommended(database, change));
    });
    return changes;
}

}  // namespace

bool fits_shape(Database& database, const Settings& settings) {
    return changes_of(database, settings).empty();
}

void adopt_shape(Database& database, const Settings& settings) {
    const std::vector<detail::ShapeChange> changes = changes_of(database, settings);
    if (!changes.empty() && !holds(database, fact::has_output)) {
        // Nothing has succeeded yet, so a pipeline that was wrong can simply be mended.
        database.script(
            "DELETE FROM outputs; DELETE FROM batches; DELETE FROM parts; DELETE FROM pending; "
            "REPLACE INTO facts VALUES ('writer', random())");
        if (settings.lists_input())
            database.script(
                "DELETE FROM items; DELETE FROM failures; DELETE FROM members; DELETE FROM outranked");
    } else if (!changes.empty() && !settings.keeps_work) {
        throw StageError(
            "state",
            "the pipeline is not the one that made the state in " + settings.folder + ": " +
                changes.front().description +
                ". Going on would mix two kinds of output, so undo that, or run with --fresh to do "
                "everything again, or with --keep to keep what is done",
            Severity::fatal);
    }
    database.script("DELETE FROM shape");
    for (const auto& [name, bytes] : settings.shape.stored())
        database.run("INSERT INTO shape VALUES (?, ?)", {name, Blob{bytes}});
    set_fact(database, fact::shape_format, state_format);
}

}  // namespace weirline::state
