#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace weirline {

// Where a failed input goes back into a plan.
struct Reentry {
    std::string stage;
    // If not empty, it is an output of this stage that had yet to find its branches.
    std::string after{};
    // What a 1→N stage had already given of it, and now passes over.
    std::uint64_t emitted = 0;
    std::uint64_t failed_parts = 0;
};

// An item that a stage has begun with Call::begin_item(). Everything made from it finds it in its Origin.
class TrackedItem {
public:
    virtual ~TrackedItem() = default;

    // Nothing made from it is under way any more. Unless `complete`, some of that was cancelled.
    // Any thread may call it.
    virtual void settle(bool /*failed*/, bool /*complete*/) noexcept {}

    // These are fixed once it has begun.
    std::uint64_t number = 0;
    bool counts = true;  // Otherwise the run's items are made from it further down.
    std::optional<Reentry> reentry;
};

}  // namespace weirline
