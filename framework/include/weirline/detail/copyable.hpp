#pragma once

// Containers claim to be copyable whatever they hold, and so does a struct with such a member. The compiler
// finds out only when it has to make the copy, so this looks inside first.

#include <cstddef>
#include <type_traits>
#include <utility>
#include <variant>

namespace weirline::detail {

template <class T>
concept Container = requires(const T& items) {
    typename T::value_type;
    items.size();
    items.begin() != items.end();
};

template <class T>
concept OptionalLike = requires(const T& maybe) {
    maybe.has_value();
    { *maybe } -> std::same_as<const typename T::value_type&>;
};

template <class T>
concept TupleLike = requires {
    std::tuple_size<T>::value;
};
template <class T>
concept VariantLike = requires {
    std::variant_size<T>::value;
};

// `Open` are the types that are being looked into, so that one which holds itself ends the search.
template <class T, class... Open>
constexpr bool is_copyable();

// Initialisers for any member of an aggregate, and for a copyable one.
struct AnyMember {
    template <class Member>
    operator Member() const;  // NOLINT(google-explicit-constructor)
};
template <class... Open>
struct CopyableMember {
    template <class Member>
    requires(is_copyable<std::remove_cv_t<Member>, Open...>()) operator Member() const {
        throw 0;
    }  // NOLINT: never called
    template <class Member>
    requires(!is_copyable<std::remove_cv_t<Member>, Open...>()) operator Member() const = delete;
};

template <class T, class Initialiser, std::size_t... Index>
constexpr bool takes_initialisers(std::index_sequence<Index...> /*members*/) {
    return requires { T{(void(Index), Initialiser())...}; };
}

template <std::size_t Count, class T, class... Open>
constexpr bool are_members_copyable() {
    constexpr std::size_t most_members = 48;
    if constexpr (Count > most_members) {
        return true;
    } else if constexpr (takes_initialisers<T, AnyMember>(std::make_index_sequence<Count>()) &&
                         !takes_initialisers<T, AnyMember>(std::make_index_sequence<Count + 1>())) {
        return takes_initialisers<T, CopyableMember<T, Open...>>(std::make_index_sequence<Count>());
    } else {
        return are_members_copyable<Count + 1, T, Open...>();
    }
}

// Whether `holds` is true of each type that a tuple or a variant has. It gets a std::type_identity.
template <class T, class Holds>
constexpr bool all_parts(Holds holds) {
    if constexpr (VariantLike<T>) {
        return [&]<std::size_t... Index>(std::index_sequence<Index...>) {
            return (holds(std::type_identity<std::variant_alternative_t<Index, T>>()) && ...);
        }
        (std::make_index_sequence<std::variant_size_v<T>>());
    } else {
        return [&]<std::size_t... Index>(std::index_sequence<Index...>) {
            return (holds(std::type_identity<std::remove_cvref_t<std::tuple_element_t<Index, T>>>()) && ...);
        }
        (std::make_index_sequence<std::tuple_size_v<T>>());
    }
}

template <class T, class... Open>
constexpr bool is_copyable() {
    if constexpr (!std::is_copy_constructible_v<T> || std::is_trivially_copyable_v<T> ||
                  (std::is_same_v<T, Open> || ...)) {
        return std::is_copy_constructible_v<T>;
    } else if constexpr (Container<T> || OptionalLike<T>) {
        return is_copyable<std::remove_cv_t<typename T::value_type>, T, Open...>();
    } else if constexpr (TupleLike<T> || VariantLike<T>) {
        return all_parts<T>(
            [](auto part) { return is_copyable<typename decltype(part)::type, T, Open...>(); });
    } else if constexpr (std::is_aggregate_v<T>) {
        return are_members_copyable<1, T, Open...>();
    } else {
        return true;
    }
}

}  // namespace weirline::detail
