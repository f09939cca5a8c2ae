#include "item_index.hpp"

#include <bit>

namespace weirline::state {
namespace {

constexpr std::size_t least_capacity = 1024;
constexpr std::uint64_t position_mask = (std::uint64_t{1} << 40U) - 1;
constexpr double first_load = 0.75;
constexpr double most_load = 0.85;

}  // namespace

ItemIndex::ItemIndex(std::size_t expected_items, Bytes memory)
    : memory_(memory),
      capacity_(least_capacity + static_cast<std::size_t>(static_cast<double>(expected_items) / first_load)),
      slots_(memory, capacity_) {}

ItemIndex::Slot ItemIndex::slot_for(const Digest& id) {
    const auto halves = std::bit_cast<std::array<std::uint64_t, 2>>(id);
    return {.hash = halves[0] | 1U, .check = halves[1] & 0xFFFFFFU};
}

// Slots are in the order of their hashes, so growing reads and writes the files from start to end.
std::size_t ItemIndex::home_of(const Slot& slot) const {
    return static_cast<std::size_t>(static_cast<__uint128_t>(slot.hash) * capacity_ >> 64U);
}

std::size_t ItemIndex::locate(const Slot& wanted, Slot& found) {
    for (std::size_t place = home_of(wanted);; ++place) {
        found = slots_.get(place);
        if (found.is_free() || (found.hash == wanted.hash && found.check == wanted.check)) return place;
    }
}

void ItemIndex::add(const Digest& id, Position position) {
    if (static_cast<double>(used_) > most_load * static_cast<double>(capacity_)) grow();
    Slot slot = slot_for(id);
    Slot found;
    const std::size_t place = locate(slot, found);
    used_ += found.is_free() ? 1 : 0;
    twins_.set(position, found.position);
    slot.position = position & position_mask;
    slots_.set(place, slot);
}

Position ItemIndex::find(const Digest& id) {
    Slot found;
    locate(slot_for(id), found);
    return found.position;
}

Position ItemIndex::take(const Digest& id) {
    Slot found;
    const std::size_t place = locate(slot_for(id), found);
    const Position position = found.position;
    found.position = twins_.get(position) & position_mask;
    slots_.set(place, found);
    return position;
}

void ItemIndex::grow() {
    SpillArray<Slot> old = std::exchange(slots_, SpillArray<Slot>(memory_));
    capacity_ *= 2;
    for (std::size_t place = 0, moved = 0; moved < used_; ++place) {
        const Slot slot = old.get(place);
        if (slot.is_free()) continue;
        Slot free;
        slots_.set(locate(slot, free), slot);
        ++moved;
    }
}

}  // namespace weirline::state
