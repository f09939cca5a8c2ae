#pragma once

#include "failure_table.hpp"
#include "listing.hpp"
#include "output.hpp"

#include <deque>

namespace weirline::state {

// A row of the table `parts`: what one item gave to one document of an output.
struct Part {
    // The state stores these numbers.
    enum class Kind : std::int64_t {
        owned,
        unowned,  // From format 1: its records can only be removed with all others of that kind.
        // It has no records: they failed, or another item has the name. Then its `mark` is set when that item
        // gives the name up.
        failed,
    };

    std::int64_t number = 0;
    std::string document;
    Position item = 0;
    Kind kind = Kind::owned;
    Owner owner = no_owner;  // Its number, unless an earlier run without a state has given it another.
};

// Which outputs have which item's records, and how they are taken out. The caller holds the store's lock.
//
// In an output with documents each part is an owner. In any other, the item's position is.
class Ownership {
public:
    Ownership(const Settings& run_settings, Database& state, FailureTable& failure_table,
              const Listing& run_listing, std::deque<Output>& all_outputs);

    const Settings& settings;
    Database& database;
    FailureTable& failures;
    const Listing& listing;
    std::deque<Output>& outputs;

    // Visits the parts that `where` selects, which `visit` may remove. `where` starts with "output = ?1".
    void each_part(const std::string& where, const Output& output, SqlValue value,
                   const std::function<void(const Part&)>& visit) const;
    // Notes that an item of the document has run, so the parts of items that have left must go.
    void mark_dirty(const Output& output, std::string_view document, Position item) const;

    // These change `row`, and the caller saves or retires it.
    void remove_records(Output& output, ItemRow& row) const;
    void drop_pending(const Output& output, Position item) const;
    // Removes another item's part, and retires that item unless it is in the input.
    void evict(Output& output, const Part& part);
    // For an item that has lost records: its failures go. It is forgotten unless some output still has
    // records of it, and then it runs again if it comes back.
    void retire(ItemRow row) const;

    // Each item counts once.
    void count(Position item, std::uint64_t ItemChanges::*what);
    const ItemChanges& changes() const { return changes_; }

private:
    void remove_part(Output& output, const Part& part) const;
    void forget(ItemRow& row) const;

    NumberSet counted_;
    ItemChanges changes_;
};

}  // namespace weirline::state
