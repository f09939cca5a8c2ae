#pragma once

#include <array>
#include <cstddef>
#include <utility>

namespace weirline::engine {

// Storage that each thread keeps for its next need, up to a bound. `Owner` is a unique_ptr.
template <class Owner, std::size_t Most>
class Spares {
public:
    // Null if the thread has none.
    static Owner take() {
        Shelf* const shelf = own_shelf();
        return shelf != nullptr && shelf->count > 0 ? std::move(shelf->kept[--shelf->count]) : nullptr;
    }
    static void keep(Owner spare) {
        Shelf* const shelf = own_shelf();
        if (shelf != nullptr && shelf->count < Most) shelf->kept[shelf->count++] = std::move(spare);
    }

private:
    struct Shelf {
        // A run may end after this, in the destructor of a static object.
        ~Shelf() { is_gone = true; }

        std::array<Owner, Most> kept{};
        std::size_t count = 0;
    };

    static Shelf* own_shelf() {
        if (is_gone) return nullptr;
        thread_local Shelf shelf;
        return &shelf;
    }

    static inline thread_local bool is_gone = false;
};

}  // namespace weirline::engine
