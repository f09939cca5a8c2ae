#pragma once

#include "backlog.hpp"
#include "failed_record.hpp"
#include "settings.hpp"

namespace weirline::state {

// One run's changes to the state's database, which are one transaction until commit(). Any thread may call.
class Ledger {
public:
    struct StoredFailure {
        std::int64_t number = 0;
        std::optional<std::int64_t> item;
        FailedRecord failed;
        detail::Digest item_id{};
    };

    // Throws if the pipeline no longer fits what the state holds. Changes nothing until commit().
    Ledger(const std::string& folder, const Settings& settings);

    bool was_cut_off() const { return was_cut_off_; }
    std::optional<std::string> mark_of(const std::string& stage);

    // `item` is null for a failure from above the items.
    void add_failure(const FailedRecord& failed, KeptItem* item);
    void add_done(const KeptItem& item, bool has_output);
    // For an item that has to run again.
    void add_undone(const KeptItem& item);
    void forget(std::int64_t position);

    struct Closing {
        bool published = false;
    };
    void commit(const std::map<std::string, std::string>& marks, std::optional<Closing> closing);
    // After an error: back to the last commit, for good.
    void give_up();

    // For a run that acknowledges, whose items have an index.
    std::optional<DoneItems::Found> find(const Identity& identity);
    std::int64_t last_position();
    std::int64_t last_failure();
    // The first with a number above `after`, up to `last`.
    std::optional<StoredFailure> next_failure(std::int64_t after, std::int64_t last);

private:
    void check_shape(const Settings& settings);
    template <class Change>
    void change(Change apply);

    std::mutex mutex_;
    const std::string folder_;
    detail::Database database_;
    bool was_cut_off_ = false;
    bool has_output_ = false;
    bool has_given_up_ = false;
    JsonParser parser_;
    detail::Digest last_body_digest_{};
    std::shared_ptr<const Body> last_body_;
};

}  // namespace weirline::state
