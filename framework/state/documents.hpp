#pragma once

#include "ownership.hpp"

#include <map>

namespace weirline::state {

// The rules of documents, for every output that has them. The caller holds the store's lock.
//
// `dirty` has the documents that wait for a complete listing, to lose the parts of items that have left.
// `beaten` has the marks of the messages that a document no longer takes.
class Documents {
public:
    // `run` goes into each new part.
    Documents(Ownership& ownership, std::int64_t run)
        : all_(ownership), database_(ownership.database), run_(run) {}

    // The owner for the item's records in the document, or nothing if a later message has the document.
    std::optional<Owner> part_for(Output& output, const ItemRow& row, std::string_view document);
    void note_failure(const Output& output, Position item, std::string_view document);
    // For an item that has run, and has given what it gave before.
    void note_unchanged(const Output& output, Position item);
    // Whether the document has records of another item, which may have left the input.
    bool has_absent_part(const Output& output, std::string_view document, Position item);
    // Whether an item of the document is in the input and has a failure that may pass, or any failure while
    // no item in the input has given it a record. A failure of `asker` that will not pass does not count.
    bool awaits_mending(const Output& output, std::string_view document, Position asker = 0);
    // Whether an item of format 1 has to run, because the rows of its document can only go together.
    bool is_rebuilt(Position item);

    enum class Claim {
        granted,
        taken,      // By an item that is in the input.
        outlived,   // The claimant itself has left the input, and has to run again if it comes back.
        undecided,  // The listing has not ended.
        unknown,    // The listing is not complete.
    };
    // For an exclusive document that an earlier run gave to an item.
    Claim claim(const Output& output, const ItemRow& claimant, bool is_retry, std::string_view document);

    // Makes the items run again that were passed over for a name which nobody has any more. Returns how many.
    std::int64_t rerun_for_freed_names(const Output& output);

    // After a complete listing: each dirty document loses the parts of the items that have left.
    void evict_absent(Output& output);

private:
    bool wins_document(Output& output, const ItemRow& row, std::string_view document);
    bool has_records_waiting(const Output& output, std::string_view document);
    void evict_absent(Output& output, const std::string& document, Position dirtied_by);

    Ownership& all_;
    Database& database_;
    const std::int64_t run_;
    // Saves going through a large document again for each of its items.
    std::map<std::pair<std::int64_t, std::string>, bool> large_documents_;
};

// Gives a state the parts that the output has from before the state knew of parts, or from runs without a
// state. Their items are made if need be. Returns the last run that any of them came from.
std::int64_t import_parts(const Settings& settings, Database& database, Output& output);
// The mark of the messages whose sender gave none, because it was of format 1. Those of one run add up.
inline std::int64_t mark_of_format_1(std::int64_t sealed_epoch) { return Postmark::unmarked - sealed_epoch; }

}  // namespace weirline::state
