#pragma once

#include "commit_queue.hpp"
#include "documents.hpp"

namespace weirline::state {

// Turns each settled item into rows of the state and changes to the outputs. The caller holds the store's
// lock.
//
// An item's entries for an output may have to wait: for their turn, for a failure to be mended, or for the
// end of the listing. Then they are in the table `held`, and `pending` says whether they replace the item's
// records or add to them. The old records stay whole meanwhile.
class Reconciler {
public:
    Reconciler(Ownership& ownership, Documents& documents) : all_(ownership), documents_(documents) {}

    void settle(KeptItem& item, bool is_in_turn);
    // At the end of a run whose outputs stand: gives out all that need not wait for another run.
    void finish();

private:
    using EntryVisitor = std::function<void(std::string_view document, std::string_view entry)>;
    // What an item has for one output.
    struct Delivery {
        bool replaces = false;
        bool has_entries = false;
        std::function<void(const EntryVisitor&)> each_entry;
    };

    static Delivery delivery_of(const KeptItem& item, const Output& output, bool replaces);
    void record(const KeptItem& item, const std::optional<ItemRow>& old, bool is_in_turn);
    // Also brings the item's failures and members up to date.
    ItemRow updated_row(const KeptItem& item, const std::optional<ItemRow>& old, bool replaces);
    void discard_superseded(KeptItem& item);
    ItemRow start_anew(const KeptItem& item, const std::optional<ItemRow>& old);
    void note_failed_documents(const KeptItem& item, Position position);
    bool has_pending(Position position);
    void hold(const Output& output, Position position, const Delivery& delivery);
    void release(Output& output, ItemRow& row);
    void release_all(Position position);
    bool must_wait(const Output& output, const ItemRow& row, const Delivery& delivery,
                   bool may_have_failures);
    bool is_outdated(const Output& output, const ItemRow& row, const Delivery& delivery);
    void deliver(Output& output, ItemRow& row, const Delivery& delivery);

    Ownership& all_;
    Documents& documents_;
    bool is_ending_ = false;
    bool has_output_ = false;
};

}  // namespace weirline::state
