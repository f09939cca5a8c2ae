#include "block.hpp"

#include "spares.hpp"

namespace weirline::engine {
namespace {

using SpareCells = Spares<std::unique_ptr<Item[]>, 8>;

std::size_t bytes_of(std::span<const Item> items) {
    std::size_t bytes = 0;
    for (const Item& item : items) bytes += item.bytes;
    return bytes;
}

}  // namespace

void Block::swap(Block& other) noexcept {
    std::swap(cells_, other.cells_);
    std::swap(capacity_, other.capacity_);
    std::swap(begin_, other.begin_);
    std::swap(end_, other.end_);
    std::swap(bytes_, other.bytes_);
    std::swap(sequence_, other.sequence_);
}

void Block::recycle() noexcept {
    if (capacity_ != usual_capacity || !empty()) return;
    SpareCells::keep(std::move(cells_));
    capacity_ = begin_ = end_ = 0;
}

void Block::reserve(std::size_t cells) {
    if (empty()) begin_ = end_ = 0;
    if (free_cells() >= cells) return;
    Block larger;
    larger.capacity_ = size() + std::max(cells, size());
    if (larger.capacity_ > few) larger.capacity_ = std::max(larger.capacity_, usual_capacity);
    if (larger.capacity_ == usual_capacity) larger.cells_ = SpareCells::take();
    if (!larger.cells_) larger.cells_ = std::make_unique<Item[]>(larger.capacity_);
    for (Item& item : *this) larger.cells_[larger.end_++].fill_from(item);
    larger.bytes_ = bytes_;
    larger.sequence_ = sequence_;
    begin_ = end_;
    swap(larger);
}

void Block::grow(std::size_t count) {
    bytes_ += bytes_of({end(), count});
    end_ += count;
}

void Block::push_back(Item item) {
    reserve(1);
    end()->fill_from(item);
    grow(1);
}

void Block::drop_front(std::size_t count) {
    bytes_ -= count == size() ? bytes_ : bytes_of(first(count));
    begin_ += count;
    sequence_ += count;
}

Item Block::take_front() {
    Item item;
    item.fill_from(front());
    drop_front(1);
    return item;
}

void Block::move_front_to(Block& other, std::size_t count) {
    other.reserve(count);
    Item* cell = other.end();
    for (Item& item : first(count)) (cell++)->fill_from(item);
    other.grow(count);
    drop_front(count);
}

Block Block::split_after(std::size_t count) {
    Block rest;
    rest.reserve(size() - count);
    for (Item& item : std::span(begin() + count, end())) rest.cells_[rest.end_++].fill_from(item);
    rest.bytes_ = bytes_of(rest.first(rest.size()));
    rest.sequence_ = sequence_ + count;
    bytes_ -= rest.bytes_;
    end_ = begin_ + count;
    return rest;
}

}  // namespace weirline::engine
