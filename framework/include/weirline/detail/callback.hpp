#pragma once

#include <functional>
#include <memory>
#include <utility>

namespace weirline::detail {

// A callback may be move-only, which a std::function may not.
template <class Outcome, class Callback>
std::function<void(Outcome)> callback_of(Callback callback) {
    static_assert(std::is_invocable_v<Callback&, Outcome>, "weirline: this callback cannot take its Result");
    return [shared = std::make_shared<Callback>(std::move(callback))](Outcome outcome) {
        if constexpr (std::is_invocable_v<Callback&, Outcome>) (*shared)(std::move(outcome));
    };
}

// Runs it now, or after the callback that this thread is in. So a callback that asks again, and is answered
// at once, does not make the stack grow.
void run_callback(std::function<void()> callback) noexcept;

}  // namespace weirline::detail
