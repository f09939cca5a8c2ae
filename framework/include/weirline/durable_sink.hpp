#pragma once

#include <weirline/plan.hpp>
#include <weirline/record.hpp>

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace weirline {

// What a durable sink learns when a run starts.
struct Recovery {
    enum class Mode {
        in_place,  // The output grows as items settle.
        withheld,  // It may be seen only after publish().
        adding,    // As withheld, in a retry without a state: what is there already stays.
    };

    Mode mode = Mode::in_place;
    // From the last sync() that was committed. Empty if the state knows nothing of this output.
    std::optional<std::string> mark{};
    // The last run did not close its state, so the output may hold more than the mark.
    bool was_cut_off = false;
    bool is_fresh = false;
    // For a file of the sink's own in the state folder. Empty in a run without a state.
    std::string scratch_path{};
    Notes& notes;
};

// What a settled item's entries belong to.
struct SettledItem {
    bool has_failures = false;  // So some of its records may be missing.
    bool is_retry = false;      // They add to those of an earlier run.
};

// A sink that gets each record exactly once, however often the run is killed.
//
// A record's entry is held back until its item has settled, and is then appended. A checkpoint stores the
// mark from sync() together with the items so far. After a crash recover() gets that mark, and has to
// undo whatever came later. All but encode() are called by one thread at a time, and an exception from
// them fails the run.
class DurableSink {
public:
    virtual ~DurableSink() = default;

    virtual void recover(const Recovery& recovery) = 0;
    // Fills `entry`, or throws to fail the record. It is called by the stage's slots, beside all the rest.
    virtual void encode(const Record& record, std::string& entry) = 0;
    virtual void append(std::string_view entry) = 0;
    // After the last entry of an item that had any.
    virtual void end_item(const SettledItem& /*item*/) {}
    // No more entries follow at once.
    virtual void flush() {}
    // Makes what was appended survive a crash, and returns a mark for it.
    virtual std::string sync() = 0;
    // That mark is stored. What cannot be undone is done here, and is done again by recover().
    virtual void committed() {}
    // The run's outputs stand. One more checkpoint follows.
    virtual void publish() {}
};

using DurableSinkFactory = std::function<std::unique_ptr<DurableSink>()>;

// Drives a sink in a run that has no state, with each record as an item.
WorkFactory without_state(DurableSinkFactory make_sink);

}  // namespace weirline
