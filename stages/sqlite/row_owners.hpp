#pragma once

#include "sqlite/table.hpp"

namespace weirline::stages {

// Says whose rows are whose, in a table beside the user's, which gets no column of ours. Triggers drop the
// note of a row that someone else deletes. Call it inside a transaction.
class RowOwners {
public:
    RowOwners(Database& database, const SqliteOptions& options, Table& table, std::int64_t writer);

    // False if the table is not the one that the notes were made for: it was made anew, or its rows
    // renumbered.
    bool fit_table();
    bool has_own_rows();
    bool has_only_owned_rows();

    // Before the first add() of a transaction.
    void begin_batch();
    // For the row that has just been inserted.
    void add(Owner owner);
    void remove(Owner owner);
    void retire(Owner owner);
    // Removes the document's rows that this writer does not own.
    void remove_foreign(const SqlValue& document);
    void forget_own();
    void forget_all();

private:
    bool exists();
    void prepare();

    Database& database_;
    const SqliteOptions& options_;
    Table& table_;
    const std::int64_t writer_;
    const std::string plain_name_;
    const std::string name_;
    bool has_keys_ = false;  // The table is WITHOUT ROWID, so its rows are known by their primary key.
    bool is_prepared_ = false;
    std::string add_;
    std::string remove_;
    std::string remove_foreign_;
};

}  // namespace weirline::stages
