#pragma once

#include "postgres/row_store.hpp"

namespace weirline::stages {

// What weirline keeps about one table, in tables of its own beside it. Call it inside a transaction.
class TableNotes {
public:
    struct Writer {
        std::int64_t id = 0;
        // Writers of one group share the table, each from a place of its own: the shards of a job, or the
        // readers of a queue. Empty for one that works alone.
        std::string group{};
        std::string place{};
        std::int64_t applied = 0;  // Its last batch.
        bool has_rows = false;
        bool has_refusals = false;
    };
    struct Refused {
        Owner owner;
        std::string entry;
        Error error;
        bool keeps_old = false;
    };

    TableNotes(PostgresConnection& connection, const PostgresTable& table)
        : connection_(connection), table_(table), output_(table.plain_name()) {}

    // Waits until no other writer is changing the table, which then holds until the transaction ends.
    void lock();
    bool exist();
    void create();
    // Of all writers, or of these.
    void forget(std::optional<std::span<const std::int64_t>> writers = std::nullopt);

    std::vector<Writer> writers();
    void save(const Writer& writer);

    void add_parts(std::int64_t writer, std::span<const DocumentPart> parts);
    void remove_parts(std::span<const RowTag> tags);
    bool has_part(RowTag tag);
    void each_part(std::int64_t writer, const std::function<void(const DocumentPart&)>& visit);
    // Below a queue: decides between this part and those that any reader has written of its document. Gives
    // the parts that it takes the place of, or nothing if it has lost.
    std::optional<std::vector<RowTag>> contest(const DocumentPart& part);

    void add_refusal(std::int64_t writer, const Refused& refused);
    void clear_refusals(std::int64_t writer, const std::string& condition = "true");
    void each_refusal(std::int64_t writer, const std::function<void(const Refused&)>& visit);

private:
    std::string named(const char* notes) const { return table_.beside(std::string("weirline_") + notes); }

    PostgresConnection& connection_;
    const PostgresTable& table_;
    const std::string output_;
};

}  // namespace weirline::stages
