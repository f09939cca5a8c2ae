#pragma once

#include <weirline/database.hpp>
#include <weirline/digest.hpp>

namespace weirline::state {

// An item's number in the state, in the order of first arrival. None is used twice.
using Position = std::int64_t;
// A bit for each output, by its number.
using OutputSet = std::uint64_t;

// A row of the table `items`.
struct ItemRow {
    enum Flag : std::uint32_t {
        unowned = 1,  // It ran under format 1, which did not note an item's records.
        left = 2,     // The last complete listing did not have it.
        rerun = 4,    // Some output lacks its records, so it runs again whatever its version.
        group = 8,    // Several records of the input share its key.
        gone = 16,    // Its own request has said that it no longer exists.
        shared = 32,  // It is unowned, and shares a document with another such item.
    };

    bool has(Flag flag) const { return (flags & flag) != 0; }
    void run_again() {
        flags |= rerun;
        records.reset();
    }

    Position position = 0;
    Digest id{};
    std::int64_t version = 0;
    std::int64_t time = 0;  // When it last ran, in milliseconds since 1970.
    std::uint32_t flags = 0;
    OutputSet holds = 0;       // The outputs that have records of it.
    std::int64_t epoch = 0;    // Rises whenever any item starts anew, so the later of two passes is known.
    std::int64_t edition = 0;  // How often it had run before.
    std::int64_t content = 0;  // With a key: a digest of its first record.
    std::optional<std::int64_t> records{};  // A digest of all that it gave to the outputs.
    std::optional<std::int64_t> file{};     // A digest of its file's bytes.
    // For a message, as in Postmark.
    std::int64_t rank = 0;
    std::int64_t mark = 0;
};

std::optional<ItemRow> find_item(Database& database, Position position);
void save_item(Database& database, const ItemRow& row);
std::int64_t milliseconds_now();

}  // namespace weirline::state
