#pragma once

// What the typed builder knows of the user's bodies, and how it calls them.

#include <weirline/detail/expected.hpp>
#include <weirline/detail/plan_checks.hpp>
#include <weirline/per_slot.hpp>
#include <weirline/plan.hpp>
#include <weirline/result.hpp>

#include <coroutine>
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

// A body may fail its item by returning a Result or the like, and the item is then what that holds.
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

// What on_executor() gives.
template <class Given>
concept AsynchronousBody = Given::is_asynchronous;

template <class Given, class Item>
constexpr bool asynchronous_body_takes() {
    if constexpr (!std::is_same_v<Item, Mismatch>) {
        static_assert(Given::template takes<Item>,
                      "weirline: this stage's body cannot take the items that reach it");
        return Given::template takes<Item>;
    }
    return false;
}

template <class Returned>
constexpr bool is_no_coroutine() {
    constexpr bool is_coroutine = !std::ranges::range<Returned> && requires {
        typename std::coroutine_traits<Returned>::promise_type;
    };
    static_assert(!is_coroutine,
                  "weirline: nothing would run this coroutine; wrap the body in on_executor()");
    return !is_coroutine;
}

template <class Body, class Item>
constexpr bool body_gives_item() {
    if constexpr (body_takes<Body, Item>()) return is_no_coroutine<ItemResult<Body, Item>>();
    return false;
}

template <class Returned>
constexpr bool says_how_it_went() {
    if constexpr (is_no_coroutine<Returned>()) {
        constexpr bool says = std::is_same_v<Returned, std::monostate> || std::is_same_v<Returned, Error> ||
                              std::is_same_v<Returned, std::optional<Error>> || ExpectedLike<Returned> ||
                              ErrorCode<Returned>;
        static_assert(
            says, "weirline: a sink must return nothing, an Error, an error code or an expected-like type");
        return says;
    }
    return false;
}

template <class Body, class Item>
constexpr bool body_ends_item() {
    if constexpr (body_takes<Body, Item>()) return says_how_it_went<ItemResult<Body, Item>>();
    return false;
}

template <class Body, class Item>
constexpr bool body_gives_range() {
    if constexpr (body_takes<Body, Item>()) {
        constexpr bool gives = std::ranges::input_range<Mapped<Body, Item>>;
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
                requires ExpectedLike<typename ItemResult<Body, const std::vector<Item>>::value_type>;
            };
            static_assert(gives, "weirline: the body of a map_batch must return a vector of Results");
            return gives;
        }
    }
    return false;
}

// Asking a generic lambda about an argument that it never gets could fail to compile. So it is asked which
// parameter it has for the argument that it does get.
template <class Body, class T, class... Rest>
constexpr bool leaves_item() {
    if constexpr (std::is_pointer_v<Body> || requires { &Body::operator(); } || !Accepts<Body, T, Rest...>) {
        return Accepts<Body, T&, Rest...>;
    } else if constexpr (requires { &Body::template operator()<T>; }) {
        return Accepts<decltype(&Body::template operator()<T>), Body&, T&, Rest...>;
    } else if constexpr (requires { &Body::template operator()<T, Rest...>; }) {
        return Accepts<decltype(&Body::template operator()<T, Rest...>), Body&, T&, Rest...>;
    } else {
        return false;
    }
}

// Whether a stage must copy its input so that it can be tried again. Throws if it must and cannot.
template <class Body, class T, class... Rest>
bool copies_for_retry(const StageOptions& options) {
    if constexpr (!is_copyable<T>()) {
        if (!leaves_item<Body, T, Rest...>() && may_retry(options))
            throw std::invalid_argument("a body that is retried must take a move-only item by reference");
    }
    return is_copyable<T>() && may_retry(options);
}

// Notes on a typed stage what its outputs are.
template <class Out>
StagePlan giving(StagePlan stage) {
    stage.wiring.output_type = &typeid(Out);
    // A filter and a batch pass their inputs' sizes on.
    if (stage.kind != "filter" && stage.kind != "batch" && stage.role != Role::sink)
        stage.wiring.has_known_size = has_known_size<Out>();
    return stage;
}

}  // namespace weirline::detail
