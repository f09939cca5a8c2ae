#pragma once

#include "item_table.hpp"
#include "settings.hpp"

namespace weirline::state {

// The cursors of `since`, one for each record of a source. The caller holds the store's lock.
//
// `cursors` has the value that each has reached. `cursor_values` has those of its items that lie beyond, and
// whether a complete listing has had them. A cursor moves when it is next asked for, so that it sees what a
// retry or a dismissal has settled since.
class SinceTable {
public:
    explicit SinceTable(Database& database) : database_(database) {}

    // `source` is a digest of the source's record.
    Cursor find(const Digest& source, const std::string& first);
    void note(const Cursor& cursor, Position item, const std::string& value);
    // At the start of a listing, and at the end of a complete one.
    void forget_unlisted();
    void mark_listed();

private:
    Database& database_;
};

// Text that reads as a number is one.
Json cursor_value(const std::string& text);

}  // namespace weirline::state
