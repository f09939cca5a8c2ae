#pragma once

#include <weirline/detail/copyable.hpp>

#include <memory>
#include <tuple>

namespace weirline {
namespace detail {

template <class T>
concept HasByteSize = requires(const T& item) {
    item.byte_size();
};

template <class T>
concept SmartPointer = requires(const T& pointer) {
    sizeof(typename T::element_type);
    pointer.get() == &*pointer;
};

// What is nested more deeply than this counts for its `sizeof`, so that the stack cannot overflow.
inline constexpr std::size_t deepest_sized = 128;

template <class T>
std::size_t size_at(const T& item, std::size_t depth);

template <class T>
std::size_t size_of_elements(const T& items, std::size_t depth) {
    std::size_t total = 0;
    // A JSON value, which is a container of its own type, may be a string.
    if constexpr (requires { items.template get_ptr<const typename T::string_t*>(); }) {
        if (const auto* text = items.template get_ptr<const typename T::string_t*>()) total += text->size();
    }
    for (const auto& element : items) {
        // Such a value is its own only element if it is no list or object.
        if constexpr (std::is_same_v<std::remove_cvref_t<decltype(element)>, T>) {
            if (std::addressof(element) == std::addressof(items)) break;
        }
        total += size_at(element, depth);
    }
    return total;
}

template <class T>
std::size_t size_at(const T& item, [[maybe_unused]] std::size_t depth) {
    [[maybe_unused]] const auto beyond_itself = [depth](const auto& part) {
        const std::size_t size = size_at(part, depth + 1);
        return size > sizeof(part) ? size - sizeof(part) : 0;
    };
    if constexpr (HasByteSize<T>) {
        return item.byte_size();
    } else if constexpr (Container<T>) {
        using Element = typename T::value_type;
        if constexpr (std::is_trivially_copyable_v<Element> && !HasByteSize<Element>) {
            return sizeof(T) + item.size() * sizeof(Element);
        } else {
            return sizeof(T) + (depth < deepest_sized ? size_of_elements(item, depth + 1) : 0);
        }
    } else if constexpr (SmartPointer<T>) {
        return sizeof(T) + (item.get() != nullptr && depth < deepest_sized ? size_at(*item, depth + 1) : 0);
    } else if constexpr (OptionalLike<T>) {
        return sizeof(T) + (item.has_value() ? beyond_itself(*item) : 0);
    } else if constexpr (VariantLike<T>) {
        return sizeof(T) + (item.valueless_by_exception() ? 0 : std::visit(beyond_itself, item));
    } else if constexpr (TupleLike<T> && requires { std::get<0>(item); }) {
        return std::apply([&](const auto&... parts) { return (sizeof(T) + ... + beyond_itself(parts)); },
                          item);
    } else {
        return sizeof(T);
    }
}

// False for a type that may own memory which byte_size_of() cannot see.
template <class T, class... Open>
constexpr bool has_known_size() {
    if constexpr (HasByteSize<T> || std::is_trivially_destructible_v<T> || (std::is_same_v<T, Open> || ...)) {
        return true;
    } else if constexpr (Container<T> || OptionalLike<T>) {
        return has_known_size<std::remove_cv_t<typename T::value_type>, T, Open...>();
    } else if constexpr (SmartPointer<T>) {
        return has_known_size<std::remove_cv_t<typename T::element_type>, T, Open...>();
    } else if constexpr (TupleLike<T> || VariantLike<T>) {
        return all_parts<T>(
            [](auto part) { return has_known_size<typename decltype(part)::type, T, Open...>(); });
    } else {
        return false;
    }
}

}  // namespace detail

// What an item counts for against byte bounds: its own `byte_size()` if it has one, and otherwise its
// `sizeof` and what it holds as a container, a smart pointer, an optional, a variant or a tuple.
template <class T>
std::size_t byte_size_of(const T& item) {
    return detail::size_at(item, 0);
}

}  // namespace weirline
