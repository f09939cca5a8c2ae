#pragma once

#include <weirline/plan.hpp>
#include <weirline/record.hpp>
#include <weirline/shard.hpp>

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace weirline {

// What a sink learns when a run starts.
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
    bool is_retry = false;
    bool outlasts_run = false;  // Otherwise the state is a temporary one, and no later run gets a mark.
    // For a file of the sink's own, which lasts as long as the state. Empty in a typed graph.
    std::string scratch_path{};
    Notes& notes;
    // Tells this state's records from another's. All runs without a state share one.
    std::string writer{};
    // With `is_fresh`: no run has finished the output that is there, so it is not worth keeping as NAME.old.
    bool replaces_unfinished = false;
    // With either of these, other processes may write the same output.
    Shard shard{};
    bool is_below_queue = false;
};

// What a settled item's entries belong to.
struct SettledItem {
    // The same in every run, whatever its version. Empty in a retry without a state.
    std::string_view id{};
    bool is_retry = false;  // The entries add to those that the item gave in an earlier run.
};

// A log that gets each record exactly once, however often the run is killed. An output that can also take
// records back is a Sink.
//
// A record's entry is held back until its item has settled, and is then appended. A checkpoint stores the
// mark from sync() together with the items so far. After a crash recover() gets that mark, and has to
// undo whatever came later. Unless they say otherwise, these are called by one thread at a time, and an
// exception from them fails the run.
class DurableSink {
public:
    virtual ~DurableSink() = default;

    virtual void recover(const Recovery& recovery) = 0;
    // Fills `entry`, or throws to fail the record. It is called by the stage's slots, beside all the rest.
    virtual void encode(const Record& record, std::string& entry) = 0;
    // Before an item's entries, also if it has none.
    virtual void begin_item(const SettledItem& /*item*/) {}
    virtual void append(std::string_view entry) = 0;
    // No more entries follow at once.
    virtual void flush() {}
    // Makes what was appended survive a crash, and returns a mark for it.
    virtual std::string sync() = 0;
    // That mark is stored. What cannot be undone is done here, and is done again by recover().
    virtual void committed() {}
    // The run's outputs stand. One more checkpoint follows.
    virtual void publish() {}

    // A sink that prunes is told of every item in the input, done earlier or not, from any thread. After
    // a complete listing of the input the state forgets the other items, and prune() follows publish().
    virtual bool prunes() const { return false; }
    virtual void saw_item(std::string_view /*id*/) {}
    virtual void prune() {}
};

using DurableSinkFactory = std::function<std::unique_ptr<DurableSink>()>;

// Drives a sink in a graph that tracks no items: all records are one, and are published at the end.
WorkFactory without_state(DurableSinkFactory make_sink);

}  // namespace weirline
