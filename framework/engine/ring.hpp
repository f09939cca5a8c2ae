#pragma once

#include <algorithm>
#include <cstddef>
#include <span>
#include <utility>
#include <vector>

namespace weirline::engine {

// A queue that grows on demand and then allocates no more, unlike std::deque. Its owner bounds it.
template <class T>
class Ring {
public:
    bool empty() const { return size_ == 0; }
    std::size_t size() const { return size_; }
    T& operator[](std::size_t index) { return cells_[(first_ + index) & mask_]; }
    const T& operator[](std::size_t index) const { return cells_[(first_ + index) & mask_]; }

    // Cells that are next to each other in memory, for loops that must be fast. front_run() starts with
    // the first item. free_run() starts behind the last, holds moved-from cells and is never empty.
    std::span<T> front_run() { return {cells_.data() + first_, std::min(size_, capacity_ - first_)}; }
    std::span<T> free_run() {
        make_room();
        const std::size_t end = (first_ + size_) & mask_;
        return {cells_.data() + end, std::min(capacity_ - size_, capacity_ - end)};
    }
    // The first cells of free_run() have been filled.
    void grow_back(std::size_t count) { size_ += count; }

    void insert(std::size_t index, T value) {
        make_room();
        first_ = (first_ - 1) & mask_;
        ++size_;
        for (std::size_t at = 0; at < index; ++at) (*this)[at] = std::move((*this)[at + 1]);
        (*this)[index] = std::move(value);
    }

    void move_out(std::size_t index, T& to) {
        to = std::move((*this)[index]);
        for (std::size_t at = index; at > 0; --at) (*this)[at] = std::move((*this)[at - 1]);
        drop_front(1);
    }

    // The cells have been moved from.
    void drop_front(std::size_t count) {
        first_ = (first_ + count) & mask_;
        size_ -= count;
    }

private:
    void make_room() {
        if (size_ == capacity_) [[unlikely]] {
            grow();
        }
    }

    [[gnu::noinline]] void grow() {
        std::vector<T> larger(std::max<std::size_t>(8, 2 * cells_.size()));
        for (std::size_t index = 0; index < size_; ++index) larger[index] = std::move((*this)[index]);
        cells_ = std::move(larger);
        capacity_ = cells_.size();
        mask_ = capacity_ - 1;
        first_ = 0;
    }

    std::vector<T> cells_;
    std::size_t capacity_ = 0;
    std::size_t mask_ = 0;
    std::size_t first_ = 0;
    std::size_t size_ = 0;
};

}  // namespace weirline::engine
