#pragma once

#include "failed_record.hpp"
#include "item_table.hpp"

namespace weirline::state {

// The state stores these numbers.
enum class Cause : std::int64_t {
    permanent,
    transient,  // The next run tries again.
    uncertain,  // Transient, but the call may have taken effect, so only a retry repeats it.
    gone,       // The item's own request says that it no longer exists.
    // No failure yet. The record wants a name that another item has, and waits to see whether that stays.
    contested,
};

struct StoredFailure {
    std::int64_t number = 0;
    Position item = 0;  // 0 for a failure from above the items, or of an item that has not settled.
    Cause cause = Cause::permanent;
    FailedRecord failed;
};

// The tables `failures`, `bodies` and `dismissed`. The caller holds the store's lock.
class FailureTable {
public:
    struct Standing {
        bool any = false;
        bool may_pass = false;  // One of them is not permanent.
    };

    explicit FailureTable(Database& database) : database_(database) {}

    // `holder` stands for the item until it settles. It is 0 for a failure from above the items.
    void add(const FailedRecord& failed, Cause cause, std::int64_t holder);
    void attach(std::int64_t holder, Position item);
    // An item that has given records is not gone, whatever one of its requests has said.
    void deny_gone(Position item);
    void remove(std::int64_t number);
    void remove_held_by(std::int64_t holder);
    void remove_of(Position item);
    void remove_unused_bodies();

    Standing standing(Position item);
    std::int64_t last_number();
    // The first with a number above `after`. Without `with_body`, the record's body has no bytes.
    std::optional<StoredFailure> next(std::int64_t after, bool with_body = true);
    void load_body(StoredFailure& stored);

    // What is above the items runs every time, so its dismissed failures have to be recognised.
    void dismiss_for_good(const FailedRecord& failed);
    bool is_dismissed(const FailedRecord& failed);

private:
    Database& database_;
    JsonParser parser_;
    Digest last_body_digest_{};
    std::shared_ptr<const Body> last_body_;
};

}  // namespace weirline::state
