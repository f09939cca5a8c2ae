#pragma once

namespace weirline::testing {

// A sanitizer needs each path once, and would take too long over every seed and size.
template <class Amount>
constexpr Amount usual_or_sanitized(Amount usual, Amount sanitized) {
    return WEIRLINE_SLOWDOWN > 1 ? sanitized : usual;
}

}  // namespace weirline::testing
