#pragma once

// Whatever a body returns to say that it has failed: a Result, or a type such as std::expected.

#include <weirline/result.hpp>

#include <string>
#include <system_error>
#include <typeinfo>

namespace weirline::detail {

template <class T>
concept ExpectedLike = requires(const T& result) {
    typename T::value_type;
    { result.has_value() } -> std::convertible_to<bool>;
    result.error();
};

template <class T>
concept ErrorCode = requires(const T& code) {
    static_cast<bool>(code);
    code.category().name();
    code.message();
};

// The item that a body gives by returning this.
template <class Returned>
struct ItemIn {
    using type = Returned;
};
template <ExpectedLike Returned>
struct ItemIn<Returned> {
    using Held = typename Returned::value_type;
    using type = std::conditional_t<std::is_void_v<Held>, std::monostate, Held>;
};

std::string name_of(const std::type_info& type);
Error error_from(const std::exception_ptr& thrown);

template <class Given>
Error to_error(const Given& given) {
    if constexpr (std::is_same_v<Given, Error>) {
        return given;
    } else if constexpr (std::is_same_v<Given, std::exception_ptr>) {
        return error_from(given);
    } else if constexpr (std::is_base_of_v<std::exception, Given>) {
        return error_from(std::make_exception_ptr(given));
    } else if constexpr (ErrorCode<Given>) {
        return {.kind = given.category().name(), .message = given.message(), .code = given.value()};
    } else if constexpr (std::is_error_code_enum_v<Given> || std::is_same_v<Given, std::errc>) {
        return to_error(make_error_code(given));
    } else if constexpr (std::is_constructible_v<std::string, const Given&>) {
        return {"error", std::string(given)};
    } else if constexpr (requires { std::string(given.message()); }) {
        return {"error", std::string(given.message())};
    } else if constexpr (requires { std::string(given.message); }) {
        return {"error", std::string(given.message)};
    } else if constexpr (std::is_enum_v<Given> || std::is_integral_v<Given>) {
        const int code = static_cast<int>(given);
        return {
            .kind = "error", .message = name_of(typeid(Given)) + " " + std::to_string(code), .code = code};
    } else {
        return {"error", "the body returned a " + name_of(typeid(Given))};
    }
}

// Of a result that has a value.
template <ExpectedLike Returned>
typename ItemIn<Returned>::type value_in(Returned result) {
    if constexpr (std::is_void_v<typename Returned::value_type>) {
        return {};
    } else {
        return std::move(result).value();
    }
}

// The value, or else the error as an exception. Any other type passes as it is.
template <class Returned>
decltype(auto) unwrap(Returned&& returned) {
    if constexpr (ExpectedLike<std::remove_cvref_t<Returned>>) {
        if (!returned.has_value()) throw StageError(to_error(returned.error()));
        return value_in(std::forward<Returned>(returned));
    } else {
        return std::forward<Returned>(returned);
    }
}

}  // namespace weirline::detail
