#pragma once

#include <algorithm>
#include <cstddef>
#include <utility>
#include <vector>

namespace weirline::engine {

// A double-ended queue that allocates only when it grows, unlike std::deque. Its owner bounds it.
template <class T>
class Ring {
public:
    bool empty() const { return size_ == 0; }
    std::size_t size() const { return size_; }
    T& operator[](std::size_t index) { return cells_[(first_ + index) & mask_]; }
    const T& operator[](std::size_t index) const { return cells_[(first_ + index) & mask_]; }
    T& front() { return (*this)[0]; }
    const T& front() const { return (*this)[0]; }
    T& back() { return (*this)[size_ - 1]; }

    void push_back(T value) {
        make_room();
        (*this)[size_++] = std::move(value);
    }

    // These two take time in proportion to `index`.
    void insert(std::size_t index, T value) {
        make_room();
        first_ = (first_ - 1) & mask_;
        ++size_;
        for (std::size_t at = 0; at < index; ++at) (*this)[at] = std::move((*this)[at + 1]);
        (*this)[index] = std::move(value);
    }
    T take(std::size_t index = 0) {
        T value = std::move((*this)[index]);
        for (std::size_t at = index; at > 0; --at) (*this)[at] = std::move((*this)[at - 1]);
        first_ = (first_ + 1) & mask_;
        --size_;
        return value;
    }

    // The index of the first element that matches, or size().
    template <class Predicate>
    std::size_t find_if(Predicate matches) const {
        std::size_t index = 0;
        while (index < size_ && !matches((*this)[index])) ++index;
        return index;
    }
    // Says whether it was there.
    bool remove(const T& value) {
        const std::size_t index = find_if([&](const T& one) { return one == value; });
        if (index == size_) return false;
        take(index);
        return true;
    }

private:
    void make_room() {
        if (size_ < cells_.size()) return;
        std::vector<T> larger(std::max<std::size_t>(4, 2 * size_));
        for (std::size_t index = 0; index < size_; ++index) larger[index] = std::move((*this)[index]);
        cells_ = std::move(larger);
        mask_ = cells_.size() - 1;
        first_ = 0;
    }

    std::vector<T> cells_;
    std::size_t mask_ = 0;
    std::size_t first_ = 0;
    std::size_t size_ = 0;
};

}  // namespace weirline::engine
