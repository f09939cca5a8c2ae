#pragma once

#include <weirline/units.hpp>
#include <weirline/value.hpp>

#include <any>
#include <atomic>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>

namespace weirline {

// The kind of a source's failure whose part is a whole record, which a retry may therefore send on.
inline constexpr const char* whole_record_withheld = "crashes";

// Where a failed input goes back into a plan.
struct Reentry {
    std::string stage;
    // If not empty, it is an output of this stage that had yet to find its branches.
    std::string after{};
    // What a 1→N stage had already given of it, and now passes over.
    std::uint64_t emitted = 0;
    std::uint64_t failed_parts = 0;
    // If not empty, the stage goes on from here, and passes over nothing.
    std::string resume_point{};
};

// An item that a stage has begun with Tracking::begin_item(). Everything made from it finds it in its Origin.
class TrackedItem {
public:
    virtual ~TrackedItem() = default;

    // Nothing made from it is under way any more. Unless `complete`, some of that was cancelled.
    // Any thread may call it.
    virtual void settle(bool /*failed*/, bool /*complete*/) noexcept {}

    // These are fixed once it has begun.
    std::uint64_t number = 0;
    bool counts = true;    // Otherwise the run's items are made from it further down.
    bool is_part = false;  // Of an item that has been counted, so not even its failures count.
    std::optional<Reentry> reentry;
    // For caches: a digest of its `version`, and how old an answer may be for it.
    std::int64_t version = 0;
    Duration longest_age = forever;
};

namespace detail {

struct Provenance {
    std::shared_ptr<TrackedItem> tracked{};
    bool mixed = false;      // It was joined from several tracked items.
    bool is_joined = false;  // It was joined from several items of any kind.
};

// What everything that is made from one submitted item shares, if it came with RequestOptions.
struct Request {
    bool is_urgent = false;
    std::any context{};
    std::atomic<bool> is_cancelled{false};
};

class Tracking {
public:
    // For a stage with `begins_items`.
    // This step's output is an item, or its input was one in an earlier run.
    virtual void begin_item(std::shared_ptr<TrackedItem> item) = 0;
    virtual void skip_item(bool had_failed) = 0;
    // No further item is wanted, so the stages above the items are cancelled.
    virtual void end_items() = 0;

    // What this step has emitted so far.
    virtual Value& output() = 0;

    // For an inlet: this step's output has options of its own.
    virtual void begin_request(std::shared_ptr<Request> request) = 0;

    // For a source of reentries: the first stage above the items that has called Notes::cut_short(), and its
    // message.
    virtual std::optional<std::pair<std::string, std::string>> find_cut() const = 0;
    // Whether a sink holds a Receipt, which it may not confirm until the run finishes.
    virtual bool awaits_receipts() = 0;

    // For a 1→N stage that can begin in the middle of an input. A mark counts only if its step's result does.
    virtual void mark_resume_point(std::string point) = 0;
    virtual const std::string& resume_point() = 0;

protected:
    ~Tracking() = default;
};

}  // namespace detail
}  // namespace weirline
