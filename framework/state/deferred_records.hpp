#pragma once

#include "identity.hpp"
#include "item_table.hpp"

namespace weirline::state {

// The records of which only the end of the listing can tell whether they have to run. They wait in a
// temporary database, because the next run would list them again. For one thread at a time.
class DeferredRecords {
public:
    enum class Reason : std::int64_t {
        outranked,  // In an earlier run, a later record had another version of its key.
        member,     // It may be one that an unfinished run has done, with another content.
        sibling,    // Its rows cannot be told from those of the document's other items.
    };
    struct Deferred {
        std::int64_t number = 0;
        Position position = 0;
        Reason reason = Reason::outranked;
        Identity identity;
        std::string gate;
        Record record;
    };

    void add(Position position, Reason reason, const Identity& identity, const std::string& gate,
             const Record& given);
    // The version of the item's outranked records, if it has any.
    std::optional<std::int64_t> outranked_version(Position position);
    void drop(Position position);
    // Keeps as many of the item's members as the pass has had contents beyond those that are `done`.
    void keep_last_members(Position position, std::int64_t epoch, std::int64_t done);
    std::optional<Deferred> next(std::int64_t after);

    // The contents that an item's records have had in one pass, but for the first. False for a repeat.
    bool add_content(Position position, std::int64_t epoch, std::int64_t content);

private:
    Database& database();

    std::optional<Database> database_;
    JsonParser parser_;
};

}  // namespace weirline::state
