#include "item_table.hpp"

namespace weirline::state {

std::optional<ItemRow> find_item(Database& database, Position position) {
    auto rows = database.query("SELECT * FROM items WHERE position = ?", {position});
    if (!rows.next()) return std::nullopt;
    ItemRow row{.position = position,
                .version = rows.number(2),
                .time = rows.number(3),
                .flags = static_cast<std::uint32_t>(rows.number(4)),
                .holds = static_cast<OutputSet>(rows.number(5)),
                .epoch = rows.number(6),
                .edition = rows.number(7),
                .content = rows.number(8),
                .records = rows.number_or_null(9),
                .file = rows.number_or_null(10),
                .rank = rows.number(11),
                .mark = rows.number(12)};
    rows.bytes(1).copy(row.id.data(), row.id.size());
    return row;
}

void save_item(Database& database, const ItemRow& row) {
    database.run("REPLACE INTO items VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                 {row.position, Blob{bytes_of(row.id)}, row.version, row.time, std::int64_t{row.flags},
                  static_cast<std::int64_t>(row.holds), row.epoch, row.edition, row.content,
                  or_null(row.records), or_null(row.file), row.rank, row.mark});
}

std::int64_t milliseconds_now() {
    using namespace std::chrono;
    return duration_cast<milliseconds>(system_clock::now().time_since_epoch()).count();
}

}  // namespace weirline::state
