#pragma once

#include "item_table.hpp"
#include "settings.hpp"
#include "spill_array.hpp"

#include <mutex>

namespace weirline::state {

// Which of the state's items are in the input. Any thread may call.
//
// A run learns that as it reads, and knows it once its listing is complete. A retry reads no input, and goes
// by the last complete listing. On a queue no item ever counts as having left.
class Listing {
public:
    Listing(const Settings& settings, bool was_complete);

    // For each item of the state, before the run starts.
    void add_known(Position position, bool had_left, OutputSet holds);
    // How many of those had records in the output.
    std::uint64_t known_in(std::size_t output) const { return known_in_.at(output); }
    Position last_known() const { return known_.bound() - 1; }

    // Says whether this is the run's first sight of it.
    bool see(Position position);
    void note_items_from(std::size_t source);
    // For a failure above the items, which may have kept some from being listed.
    void note_failure(const std::string& stage);
    void end(const std::optional<std::pair<std::string, std::string>>& cut);

    bool is_present(Position position) const;
    bool has_ended() const { return has_ended_; }
    bool has_failure() const;
    bool is_complete() const { return has_ended_ && obstacle().empty(); }
    // The same, but an empty input counts too, as it should when only changes are listed.
    bool has_missed_nothing() const;
    // Why an ended listing is not complete, as the end of a sentence.
    std::string obstacle() const;
    // Visits the state's items that are not present, with whether the state says so already.
    void each_absent(const std::function<void(Position, bool had_left)>& visit) const;

private:
    const Settings& settings_;
    mutable std::mutex mutex_;
    NumberSet known_;
    NumberSet had_left_;
    NumberSet seen_;
    NumberSet fruitful_sources_;
    std::array<std::uint64_t, 64> known_in_{};
    std::atomic<bool> has_ended_;
    bool has_failure_ = false;
    bool was_cut_ = false;
    std::string obstacle_;
};

}  // namespace weirline::state
