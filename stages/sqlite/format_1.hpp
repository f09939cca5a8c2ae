#pragma once

// What format 1 has left: rows that wait in a queue beside the state, and the table `weirline_documents`,
// which says which items gave rows to each document, and not which rows.

#include "sqlite/table.hpp"

namespace weirline::stages {

// Call it inside a transaction.
class Format1 {
public:
    Format1(Database& database, const SqliteOptions& options) : database_(database), options_(options) {}

    // Each of these takes a mark of format 1.
    static bool has_queued(const std::string& mark);
    // Applies what is left in the queue. False if the table is not the one that the mark describes.
    bool apply_queue(const std::string& mark, const std::string& queue_path, Table& table);

    void each_part(const std::function<void(const DocumentPart&)>& visit);
    void forget(const SqlValue& document);
    void forget_all();

private:
    bool has_documents();
    void before_row(const SqlValue& document, std::string_view item, std::int64_t run);

    Database& database_;
    const SqliteOptions& options_;
    std::optional<bool> has_documents_;
};

}  // namespace weirline::stages
