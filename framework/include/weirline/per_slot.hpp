#pragma once

#include <utility>

namespace weirline {

template <class Make>
struct PerSlot {
    Make make;
};

// Stands in for a body, and gives each of the stage's slots one of its own, from `make()`. Calls to one
// slot's body never overlap, so it can keep a connection or a scratch buffer without a lock. Bodies are
// made when first needed, perhaps on several threads at once, and destroyed before the run ends. If
// `make` throws, the run fails.
template <class Make>
PerSlot<Make> per_slot(Make make) {
    return {std::move(make)};
}

}  // namespace weirline
