#pragma once

#include "commit_queue.hpp"
#include "deferred_records.hpp"
#include "item_index.hpp"
#include "listing.hpp"
#include "state_store.hpp"

namespace weirline::state {

// A record as it reaches the place where items begin.
struct Arrival {
    const std::string& gate;
    Record& record;
    Identity identity;
    std::int64_t rank = 0;  // Higher for a later place in the input. Of equal ranks, the later arrival wins.
    std::optional<Duration> refresh{};
    std::optional<DeferredRecords::Reason> deferred_as{};  // It has come back after the listing.
    std::optional<std::int64_t> file{};                    // The digest of its file, once that was needed.
    bool is_only_one = false;                              // No other record of this run has its key.
    // Admission sets these.
    Position position = 0;  // Of an item with a key.
    bool is_refreshed = false;
};

// Decides for each record whether it has to run. Any thread may call.
//
// An item that is unchanged costs one look into the index. Records with one key are one item: `members` has
// the contents of those after the first, and `outranked` the versions that lost to a later one, with the
// first epochs of the runs in which they first and last did.
class Admission {
public:
    struct Verdict {
        std::shared_ptr<KeptItem> item{};  // Null if the record is passed over.
        bool had_failed = false;
        std::shared_ptr<KeptItem> stored{};  // Stands for the entries that the state still holds for it.
    };

    // Reads the state's items, and tells `listing` of them.
    Admission(const Settings& settings, StateStore& store, Listing& listing, CommitQueue& queue);

    Verdict admit(Arrival& arrival);
    // What admit() would make of the run's first record with this key.
    KnownItems::Standing standing(Arrival& arrival);
    // For an item that is in the input, and cannot be read.
    void note_unreadable(const Identity& identity);
    // For a record that goes back in, and belongs to no item of the state.
    Position new_position() { return ++last_position_; }
    // After the listing: the next deferred record that has to run. `is_rebuilt` says that of a sibling.
    std::optional<DeferredRecords::Deferred> next_deferred(const std::function<bool(Position)>& is_rebuilt);

    // These need the store's lock.
    void save_counters(Database& database) const;
    // After a complete listing: no item will get more records without running anew.
    void seal(Database& database) const;

    // Equal in all runs until one comes to its end.
    std::int64_t sealed_epoch() const { return sealed_epoch_; }
    // These are for after the run.
    const NumberSet& counted_as_failed() const { return counted_as_failed_; }
    std::uint64_t counted_twice() const { return counted_twice_; }
    const std::array<std::int64_t, 2>& done_between() const { return done_between_; }

private:
    // What this run has started or resumed of an item with a key.
    struct Pass {
        bool operator==(const Pass&) const = default;

        std::int64_t epoch = 0;
        std::int64_t first_content = 0;
    };

    void load(Database& database);
    Position find_keyed(const Identity& identity);
    void merge_twins(Position position);
    ItemRow row_of(Position position);

    Verdict admit_by_content(Arrival& arrival);
    Verdict admit_by_key(Arrival& arrival);
    Verdict admit_same_version(Arrival& arrival, Position position, bool is_first);
    Verdict admit_other_version(Arrival& arrival, Position position, bool is_first);
    Verdict admit_member(Arrival& arrival, Position position, Pass pass);
    Verdict resume_member(Arrival& arrival, Position position, std::int64_t content);
    bool is_due(const ItemRow& row, Arrival& arrival) const;
    bool is_only_touched(Position position, Arrival& arrival);
    void note_outranked(Position position, std::int64_t version);
    bool may_defer(const Arrival& arrival) const { return settings_.lists_input() && !arrival.deferred_as; }

    Verdict start(const Arrival& arrival, Position position, std::int64_t epoch, std::int64_t content);
    Verdict start_anew(const Arrival& arrival, Position position);
    Verdict pass_over(const Arrival& arrival, Position position);

    const Settings& settings_;
    StateStore& store_;
    Listing& listing_;
    CommitQueue& queue_;
    const std::int64_t began_ = milliseconds_now();
    const std::int64_t sealed_epoch_;
    const std::int64_t first_epoch_;  // Of this run.
    std::atomic<std::int64_t> last_epoch_;
    std::atomic<Position> last_position_;

    std::mutex mutex_;
    ItemIndex index_;
    SpillArray<std::int64_t> versions_;
    SpillArray<std::int64_t> ranks_{mebibytes(1)};
    SpillArray<Pass> passes_{mebibytes(2)};
    NumberSet needs_look_;  // Its row or its failures say more than its version does.
    NumberSet unsealed_;
    NumberSet counted_as_failed_;
    NumberSet trimmed_;  // Of its deferred members, only those that have to run are left.
    DeferredRecords deferred_;
    std::int64_t last_deferred_ = 0;
    std::uint64_t counted_twice_ = 0;
    std::array<std::int64_t, 2> done_between_{std::numeric_limits<std::int64_t>::max(), 0};
};

}  // namespace weirline::state
