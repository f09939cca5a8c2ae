#pragma once

#include <weirline/byte_size.hpp>
#include <weirline/prefetch.hpp>

#include <algorithm>
#include <array>
#include <bit>
#include <concepts>
#include <cstddef>
#include <cstring>
#include <memory>
#include <new>
#include <stdexcept>
#include <type_traits>
#include <typeinfo>
#include <utility>

namespace weirline {

namespace engine {
struct Item;
}  // namespace engine

// Holds one item of any movable type. Small items need no allocation.
class Value {
public:
    Value() = default;
    Value(Value&& other) noexcept { fill_from(other); }
    Value& operator=(Value&& other) noexcept {
        if (this != &other) {
            reset();
            fill_from(other);
        }
        return *this;
    }
    Value(const Value&) = delete;
    Value& operator=(const Value&) = delete;
    ~Value() { reset(); }

    template <class T>
    static Value of(T&& item) {
        Value value;
        value.emplace(std::forward<T>(item));
        return value;
    }

    template <class T>
    void emplace(T&& item) {
        using Held = std::remove_cvref_t<T>;
        reset();
        if constexpr (fits_inline<Held>) {
            new (storage_.data()) Held(std::forward<T>(item));
        } else {
            new (storage_.data()) Held*(new Held(std::forward<T>(item)));
        }
        type_ = &type_of<Held>;
        if constexpr (requires(const Held& held) { held.hot_memory(); }) note_hot_memory();
    }

    void reset() noexcept {
        if (type_ != nullptr && type_->destroy != nullptr) type_->destroy(*this);
        type_ = nullptr;
    }

    bool has_value() const { return type_ != nullptr; }

    template <class T>
    bool holds() const {
        return type_ == &type_of<T> || (type_ != nullptr && *type_->id == typeid(T));
    }

    // Throws std::bad_cast if the value is empty or of another type.
    template <class T>
    T& as() {
        if (!holds<T>()) throw std::bad_cast();
        return held<T>();
    }
    template <class T>
    const T& as() const {
        return const_cast<Value&>(*this).as<T>();
    }

    // The item's `shared_size()` if it has one: the part of its size that its copies have in common.
    std::size_t shared_size() const {
        return type_ == nullptr || type_->shared_size == nullptr ? 0 : type_->shared_size(*this);
    }

    // Throws std::logic_error for a move-only item.
    Value copy() const {
        if (!can_copy()) throw std::logic_error("a move-only item cannot go to more than one branch");
        return type_ == nullptr ? Value() : type_->copy(*this);
    }
    bool can_copy() const { return type_ == nullptr || type_->copy != nullptr; }

    // An item may name the memory of its parts with `hot_memory()`. The engine then asks for that ahead of
    // the item's turn, from a note in the value. prefetch() reads nothing that a move of the value changes.
    bool has_hot_memory() const { return type_ != nullptr && type_->note_hot_memory != nullptr; }
    void note_hot_memory() {
        if (has_hot_memory()) type_->note_hot_memory(*this);
    }
    void prefetch() const {
        constexpr std::size_t most_bytes = 1024;
        const auto note = std::bit_cast<HotMemory>(storage_);
        weirline::prefetch(note.item, std::min(note.item_bytes, most_bytes));
        weirline::prefetch(note.parts, std::min(note.parts_bytes, most_bytes));
    }

private:
    friend struct engine::Item;

    // A move into a value that is known to be empty, which the engine does several times an item.
    void fill_from(Value& other) noexcept {
        const Type* const type = other.type_;
        if (type != nullptr && type->relocate != nullptr) [[unlikely]] {
            type->relocate(other, *this);
        } else {
            storage_ = other.storage_;
        }
        type_ = type;
        other.type_ = nullptr;
    }

    static constexpr std::size_t inline_size = 4 * sizeof(void*);

    struct HotMemory {
        const void* item;
        std::size_t item_bytes;
        const void* parts;
        std::size_t parts_bytes;
    };

    struct Type {
        const std::type_info* id;
        void (*relocate)(Value& from, Value& to);  // Null when copying the storage is enough.
        void (*destroy)(Value&);                   // Null when there is nothing to do.
        Value (*copy)(const Value&);
        std::size_t (*shared_size)(const Value&) = nullptr;
        void (*note_hot_memory)(Value&) = nullptr;
    };

    template <class T>
    static constexpr bool fits_inline = sizeof(T) <= inline_size&& std::alignment_of_v<T> <= alignof(void*) &&
                                        std::is_nothrow_move_constructible_v<T>;

    template <class T>
    T& held() {
        if constexpr (fits_inline<T>) {
            return *std::launder(reinterpret_cast<T*>(storage_.data()));
        } else {
            return **std::launder(reinterpret_cast<T**>(storage_.data()));
        }
    }

    template <class T>
    static constexpr Type describe() {
        Type type{&typeid(T), nullptr, nullptr, nullptr};
        if constexpr (detail::is_copyable<T>())
            type.copy = [](const Value& value) { return of(value.as<T>()); };
        if constexpr (requires(const T& item) { item.shared_size(); }) {
            type.shared_size = [](const Value& value) -> std::size_t { return value.as<T>().shared_size(); };
        }
        if constexpr (!fits_inline<T> && requires(const T& item) { item.hot_memory(); }) {
            type.note_hot_memory = [](Value& value) {
                const T& item = value.held<T>();
                const HotMemory note{&item, sizeof(T), item.hot_memory().data(), item.hot_memory().size()};
                std::memcpy(value.storage_.data(), &note, sizeof note);
            };
        }
        if constexpr (!fits_inline<T>) {
            type.destroy = [](Value& value) { delete std::addressof(value.held<T>()); };
        } else if constexpr (!std::is_trivially_copyable_v<T>) {
            type.destroy = [](Value& value) { std::destroy_at(std::addressof(value.held<T>())); };
            type.relocate = [](Value& from, Value& to) {
                new (to.storage_.data()) T(std::move(from.held<T>()));
                std::destroy_at(std::addressof(from.held<T>()));
            };
        }
        return type;
    }

    template <class T>
    static constexpr Type type_of = describe<T>();

    alignas(void*) std::array<std::byte, inline_size> storage_{};
    const Type* type_ = nullptr;
};

}  // namespace weirline
