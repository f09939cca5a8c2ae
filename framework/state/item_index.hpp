#pragma once

#include "item_table.hpp"
#include "spill_array.hpp"

namespace weirline::state {

// Finds an item's position by its id, equally fast in any order. It is built anew for each run, because
// keeping an index of random ids in the database would slow every first run down.
class ItemIndex {
public:
    // What does not fit into `memory` goes to a temporary file.
    ItemIndex(std::size_t expected_items, Bytes memory);

    // Several positions may have one id, as equal lines do. The one added last is found first.
    void add(const Digest& id, Position position);
    // Makes a call for this id quicker, if a little other work comes first.
    void prefetch(const Digest& id) const { slots_.prefetch(home_of(slot_for(id))); }
    // 0 if there is none.
    Position find(const Digest& id);
    // Also removes it.
    Position take(const Digest& id);
    // The next position with the same id, or 0.
    Position twin_of(Position position) { return twins_.get(position); }

private:
    // Holds 88 bits of the id. A slot whose items have all been taken keeps them, with the position 0.
    struct Slot {
        std::uint64_t hash = 0;
        std::uint64_t check : 24 = 0;
        std::uint64_t position : 40 = 0;

        bool is_free() const { return hash == 0; }
        bool operator==(const Slot&) const = default;
    };

    static Slot slot_for(const Digest& id);
    std::size_t home_of(const Slot& slot) const;
    // Where the id is, or else the free slot where it would go.
    std::size_t locate(const Slot& wanted, Slot& found);
    void grow();

    Bytes memory_;
    std::size_t capacity_;
    std::size_t used_ = 0;
    SpillArray<Slot> slots_;
    SpillArray<Position> twins_{mebibytes(2)};
};

}  // namespace weirline::state
