#pragma once

#include "limits/retry_policy.hpp"
#include "lineage.hpp"
#include "merge_order.hpp"

#include <span>

namespace weirline::engine {

// A body that the copies of one item, in several branches, have in common. Each copy is charged in full, so
// the pool is credited with the body for every copy but the last.
struct SharedBody {
    SharedBody(std::size_t size, std::size_t holders) : bytes(size), copies(holders) {}

    const std::size_t bytes;
    std::atomic<std::size_t> copies;
};

// What only a few items carry.
struct Label {
    limits::Ticket ticket;  // If the limits of the stage that it goes to depend on the item.
    std::shared_ptr<SharedBody> shared;
    MergeOrder::Tokens order;
    std::shared_ptr<detail::Request> request;
    std::optional<std::string> order_key;  // If the stage that it goes to has an `order_by`.
    bool holds_key = false;
};

struct Item {
    Value value;
    Lineage lineage;
    std::size_t bytes = 0;
    std::unique_ptr<Label> label;

    const detail::Request* request() const { return label ? label->request.get() : nullptr; }
    bool is_cancelled() const { return request() != nullptr && request()->is_cancelled; }
    Label& own_label() { return *(label ? label : label = std::make_unique<Label>()); }
    // A move into a cell that is known to be empty.
    void fill_from(Item& other) noexcept {
        value.fill_from(other.value);
        lineage = other.lineage;
        bytes = other.bytes;
        if (other.label) label = std::move(other.label);
    }
};

// Consecutive items, which move between a slot and an edge as one. Its other cells are empty.
class Block {
public:
    // Storage of this many cells is recycled by each thread, so that it stays in the processor's cache.
    static constexpr std::size_t usual_capacity = 512;
    // Up to this many items, moving them costs less than finding other storage.
    static constexpr std::size_t few = 8;

    Block() = default;
    Block(Block&& other) noexcept { swap(other); }
    Block& operator=(Block&& other) noexcept {
        swap(other);
        return *this;
    }
    ~Block() { recycle(); }

    bool empty() const { return begin_ == end_; }
    std::size_t size() const { return end_ - begin_; }
    std::size_t free_cells() const { return capacity_ - end_; }
    std::size_t bytes() const { return bytes_; }
    Item* begin() const { return cells_.get() + begin_; }
    Item* end() const { return cells_.get() + end_; }
    Item& front() const { return *begin(); }
    std::span<Item> first(std::size_t count) const { return {begin(), count}; }

    // The first item's place in the order of arrival at its edge.
    std::uint64_t sequence() const { return sequence_; }
    void set_sequence(std::uint64_t sequence) { sequence_ = sequence; }

    // Makes sure of this many free cells, from end() on.
    void reserve(std::size_t cells);
    // The first free cells have been filled.
    void grow(std::size_t count);
    void push_back(Item item);
    // The first items' values and labels are gone.
    void drop_front(std::size_t count);
    Item take_front();
    void move_front_to(Block& other, std::size_t count);
    // Gives all but the first items.
    Block split_after(std::size_t count);
    // Lets an empty block's storage be used elsewhere, if it is of the usual capacity.
    void recycle() noexcept;

private:
    void swap(Block& other) noexcept;

    std::unique_ptr<Item[]> cells_;
    std::size_t capacity_ = 0;
    std::size_t begin_ = 0;
    std::size_t end_ = 0;
    std::size_t bytes_ = 0;
    std::uint64_t sequence_ = 0;
};

}  // namespace weirline::engine
