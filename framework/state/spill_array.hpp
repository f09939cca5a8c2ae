#pragma once

#include <weirline/files.hpp>
#include <weirline/units.hpp>

#include <cstring>
#include <memory>
#include <type_traits>
#include <vector>

namespace weirline::state {

// Endless bytes that start as zeros. The first are in memory, once touched, and the rest in a temporary file.
class SpillBytes {
public:
    static constexpr std::size_t block_size = 512;

    // `expected` bytes are about to be used all over.
    SpillBytes(Bytes in_memory, std::size_t expected);

    // No access may cross a block.
    void read(std::size_t offset, void* into, std::size_t size) {
        if (offset >= in_memory_) return read_spilled(offset, into, size);
        std::memcpy(into, memory_.get() + offset, size);
    }
    void write(std::size_t offset, const void* from, std::size_t size) {
        if (offset >= in_memory_) return write_spilled(offset, from, size);
        std::memcpy(memory_.get() + offset, from, size);
    }
    void prefetch(std::size_t offset) const {
        if (offset < in_memory_) __builtin_prefetch(memory_.get() + offset);
    }

private:
    struct Unmap {
        void operator()(char* memory) const;
        std::size_t size;
    };

    void read_spilled(std::size_t offset, void* into, std::size_t size);
    void write_spilled(std::size_t offset, const void* from, std::size_t size);
    char* cached(std::size_t offset);
    void write_back();

    std::size_t in_memory_;
    std::unique_ptr<char, Unmap> memory_;
    FileDescriptor file_;
    std::vector<char> block_;
    std::size_t block_offset_ = 0;
    bool is_changed_ = false;
};

template <class T>
class SpillArray {
    static_assert(std::is_trivially_copyable_v<T> && SpillBytes::block_size % sizeof(T) == 0);

public:
    explicit SpillArray(Bytes in_memory, std::size_t expected = 0)
        : bytes_(in_memory, expected * sizeof(T)) {}

    T get(std::size_t index) {
        T value{};
        bytes_.read(index * sizeof(T), &value, sizeof(T));
        return value;
    }
    void prefetch(std::size_t index) const { bytes_.prefetch(index * sizeof(T)); }
    // Writing a value that is there already touches no memory.
    void set(std::size_t index, const T& value) {
        if (get(index) != value) bytes_.write(index * sizeof(T), &value, sizeof(T));
    }

private:
    SpillBytes bytes_;
};

// Takes a bit for each number up to the highest.
class NumberSet {
public:
    bool contains(std::int64_t number) const { return number < std::ssize(bits_) && bits_[number]; }
    // Says whether it is new.
    bool insert(std::int64_t number) {
        if (contains(number)) return false;
        if (number >= std::ssize(bits_)) bits_.resize(number + 1);
        bits_[number] = true;
        return true;
    }
    void erase(std::int64_t number) {
        if (contains(number)) bits_[number] = false;
    }
    // No number is this high.
    std::int64_t bound() const { return std::ssize(bits_); }

private:
    std::vector<bool> bits_;
};

}  // namespace weirline::state
