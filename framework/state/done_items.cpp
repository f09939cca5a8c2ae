#include "done_items.hpp"

#include <algorithm>
#include <utility>
#include <vector>

namespace weirline::state {
namespace {

constexpr std::size_t window_size = 32'768;
constexpr std::int64_t rows_at_once = 512;
// Among so many rows with one id, one of the same version is preferred.
constexpr int most_compared = 256;

}  // namespace

DoneItems::DoneItems(detail::Database database)
    : database_(std::move(database)), last_(database_.number("SELECT max(position) FROM items").value_or(0)) {
    database_.script("PRAGMA temp_store = FILE; CREATE TEMP TABLE taken(position INTEGER PRIMARY KEY)");
}

std::optional<DoneItems::Found> DoneItems::take(const Identity& identity) {
    // It grows only on a miss, so it mostly stays small enough for the processor's cache.
    auto first = window_.find(identity.id);
    while (first == window_.end() && window_end_ < last_ && window_.size() < window_size) {
        fill_window();
        first = window_.find(identity.id);
    }
    if (first == window_.end()) return window_end_ < last_ ? take_beyond_window(identity) : std::nullopt;

    auto chosen = first;
    int compared = 0;
    for (auto row = first; row != window_.end() && row->first == identity.id && compared++ < most_compared;
         ++row) {
        if (row->second.version != identity.version) continue;
        chosen = row;
        break;
    }
    return window_.extract(chosen).mapped();
}

void DoneItems::each_untaken(const std::function<void(std::int64_t)>& visit) {
    while (!window_.empty() || window_end_ < last_) {
        for (const auto& [id, found] : std::exchange(window_, {})) visit(found.position);
        fill_window();
    }
}

void DoneItems::fill_window() {
    const std::int64_t start = window_end_;
    window_end_ = std::min(start + rows_at_once, last_);
    std::vector<std::int64_t> failed;
    for (auto rows =
             database_.query("SELECT DISTINCT item FROM failures WHERE item > ? AND item <= ? ORDER BY item",
                             {start, window_end_});
         rows.next();)
        failed.push_back(rows.number(0));
    auto rows = database_.query(
        has_sorted_ ? "SELECT position, id, version FROM items WHERE position > ? AND position <= ? AND "
                      "position NOT IN taken"
                    : "SELECT position, id, version FROM items WHERE position > ? AND position <= ?",
        {start, window_end_});
    while (rows.next()) {
        detail::Digest id{};
        rows.bytes(1).copy(id.data(), id.size());
        window_.emplace(
            id, Found{rows.number(0), rows.number(2), std::ranges::binary_search(failed, rows.number(0))});
    }
}

std::optional<DoneItems::Found> DoneItems::take_beyond_window(const Identity& identity) {
    if (!std::exchange(has_sorted_, true)) {
        database_.script(
            "CREATE TEMP TABLE rest(id BLOB, position INTEGER, version INTEGER, PRIMARY KEY(id, position)) "
            "WITHOUT ROWID");
        database_.run(
            "INSERT INTO rest SELECT id, position, version FROM items WHERE position > ? AND position <= ? "
            "ORDER BY id, position",
            {window_end_, last_});
    }
    const detail::Blob id{detail::bytes_of(identity.id)};
    Found found;
    {
        auto rows = database_.query(
            "SELECT position, version, EXISTS(SELECT 1 FROM failures WHERE item = position) FROM rest WHERE "
            "id = ? AND position > ? LIMIT 1",
            {id, window_end_});
        if (!rows.next()) return std::nullopt;
        found = {rows.number(0), rows.number(1), rows.number(2) != 0};
    }
    database_.run("DELETE FROM rest WHERE id = ? AND position = ?", {id, found.position});
    database_.run("INSERT INTO taken VALUES (?)", {found.position});
    return found;
}

}  // namespace weirline::state
