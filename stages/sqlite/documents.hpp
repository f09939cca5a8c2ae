#pragma once

#include "sqlite/row.hpp"

#include <weirline/durable_sink.hpp>

namespace weirline::stages {

// For `replace_by`: remembers which items gave each document its rows, and in which run.
//
// A document's first row from an item removes its old rows, unless they are from the same pass of that
// item, which a retry continues, or from another item of the same run.
class Documents {
public:
    Documents(detail::Database& database, const SqliteOptions& options);

    void begin_item(const SettledItem& item, std::int64_t run);
    void before_row(const std::vector<Cell>& cells);
    void forget_all();

    void saw_item(std::string_view id);
    // Returns how many rows it removed.
    std::int64_t prune();

private:
    detail::Database& database_;
    const SqliteOptions& options_;
    const std::string remove_;
    std::string item_;
    std::int64_t run_ = 0;
};

}  // namespace weirline::stages
