#pragma once

// What the typed builder knows of the user's bodies, and how it calls them.

#include <weirline/detail/plan_checks.hpp>
#include <weirline/per_slot.hpp>
#include <weirline/plan.hpp>
#include <weirline/result.hpp>

#include <functional>
#include <ranges>
#include <type_traits>
#include <variant>

namespace weirline::detail {

template <class Given>
struct BodyIn {
    using type = Given;
};
template <class Make>
struct BodyIn<PerSlot<Make>> {
    using type = std::invoke_result_t<Make&>;
};
template <class Given>
using BodyOf = typename BodyIn<Given>::type;

template <class Body, class... Args>
concept Accepts = std::is_invocable_v<Body&, Args...> || std::is_invocable_v<Body&, Args..., std::stop_token>;

// A body that returns nothing gives a std::monostate.
template <class Body, class... Args>
decltype(auto) invoke_body(Body& body, Call& call, Args&&... args) {
    if constexpr (!std::is_invocable_v<Body&, Args...>) {
        return invoke_body(body, call, std::forward<Args>(args)..., call.stop_token());
    } else if constexpr (std::is_void_v<std::invoke_result_t<Body&, Args...>>) {
        std::invoke(body, std::forward<Args>(args)...);
        return std::monostate();
    } else {
        return std::invoke(body, std::forward<Args>(args)...);
    }
}

// A body may take its item by value or by any kind of reference.
template <class Body, class T, class... Rest>
concept TakesItem = Accepts<Body, T, Rest...> || Accepts<Body, T&, Rest...>;

template <class Body, class T, class... Rest>
decltype(auto) invoke_on_item(Body& body, Call& call, T& item, Rest&&... rest) {
    if constexpr (Accepts<Body, T, Rest...>) {
        return invoke_body(body, call, std::move(item), std::forward<Rest>(rest)...);
    } else {
        return invoke_body(body, call, item, std::forward<Rest>(rest)...);
    }
}

// Whether invoke_on_item() gives the body a stop token.
template <class Body, class T, class... Rest>
constexpr bool takes_token() {
    if constexpr (Accepts<Body, T, Rest...>) {
        return !std::is_invocable_v<Body&, T, Rest...>;
    } else {
        return !std::is_invocable_v<Body&, T&, Rest...>;
    }
}

// A body that takes a token may return early once it is stopped, and half a result looks like a whole one.
template <bool TakesToken>
void fail_if_stopped([[maybe_unused]] const Call& call) {
    if constexpr (TakesToken) {
        if (call.stop_token().stop_requested()) throw StageError("stopped", "the call was stopped");
    }
}

template <class Body, class T>
using ItemResult = std::remove_cvref_t<decltype(invoke_on_item(std::declval<Body&>(), std::declval<Call&>(),
                                                               std::declval<T&>()))>;

// A body may fail its item by returning a Result, and the item is then what that holds.
template <class Returned>
struct ItemIn {
    using type = Returned;
};
template <class T>
struct ItemIn<Result<T>> {
    using type = T;
};
template <class Returned>
concept IsResult = !std::is_same_v<typename ItemIn<Returned>::type, Returned>;
template <class Body, class T>
using Mapped = typename ItemIn<ItemResult<Body, T>>::type;

// The items of a stage whose body has been refused. Later stages take them without a word, so that one
// mistake gives one compile error.
struct Mismatch {};

// A constant and not a constraint, because a failed constraint is explained at great length.
template <class Body, class Item, class... Rest>
constexpr bool body_takes() {
    if constexpr (std::is_same_v<std::remove_const_t<Item>, Mismatch>) {
        return false;
    } else {
        constexpr bool takes = TakesItem<Body, Item, Rest...>;
        static_assert(takes, "weirline: this stage's body cannot take the items that reach it");
        return takes;
    }
}

template <class Body, class Item>
constexpr bool body_gives_range() {
    if constexpr (body_takes<Body, Item>()) {
        constexpr bool gives = std::ranges::input_range<ItemResult<Body, Item>>;
        static_assert(gives, "weirline: the body of a flat_map must return a range");
        return gives;
    }
    return false;
}

template <class Body, class Item>
constexpr bool body_gives_results() {
    if constexpr (!std::is_same_v<Item, Mismatch>) {
        if constexpr (body_takes<Body, const std::vector<Item>>()) {
            constexpr bool gives = requires {
                requires IsResult<typename ItemResult<Body, const std::vector<Item>>::value_type>;
            };
            static_assert(gives, "weirline: the body of a map_batch must return a vector of Results");
            return gives;
        }
    }
    return false;
}

// Whether a stage must copy its input so that it can be tried again. Throws if it must and cannot.
template <class Body, class T, class... Rest>
bool copies_for_retry(const StageOptions& options) {
    // Asking a generic lambda about an argument that it never gets could fail to compile.
    if constexpr (!is_copyable<T>() && (std::is_pointer_v<Body> || requires { &Body::operator(); })) {
        if (!Accepts<Body, T&, Rest...> && may_retry(options)) {
            throw std::invalid_argument("a body that is retried must take a move-only item by reference");
        }
    }
    return is_copyable<T>() && may_retry(options);
}

}  // namespace weirline::detail
