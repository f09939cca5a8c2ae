#pragma once

// Finds bytes of a class in a text, with the widest vector instructions that this processor has.

#include <array>
#include <bit>
#include <cstdint>
#include <span>
#include <string_view>

namespace weirline {

// The bytes from `first` to `last`, which may wrap round from 0xFF to 0, and two more.
struct ByteClass {
    constexpr bool has(char letter) const {
        const auto byte = static_cast<std::uint8_t>(letter);
        return static_cast<std::uint8_t>(byte - first) <= static_cast<std::uint8_t>(last - first) ||
               letter == others[0] || letter == others[1];
    }

    std::uint8_t first = 0;
    std::uint8_t last = 0;
    std::array<char, 2> others{};
};

// One way to compare 64 bytes with a class. Bit n of the result is set if byte n is in it.
struct ByteMarker {
    static constexpr std::size_t bytes = 64;

    std::string_view name;
    std::uint64_t (*mark)(const char* text, ByteClass wanted);
};

// Those that this processor can run, from the scalar one to the widest.
std::span<const ByteMarker> byte_markers();

class ByteFinder {
public:
    ByteFinder(std::string_view text, ByteClass wanted, const ByteMarker& marker = byte_markers().back())
        : text_(text), wanted_(wanted), mark_(marker.mark) {}

    // The position of the next such byte, or the text's size.
    std::size_t next() {
        while (bits_ == 0) {
            if (marked_ >= text_.size()) return text_.size();
            bits_ = mark_more();
        }
        const std::size_t position = marked_ - ByteMarker::bytes + std::countr_zero(bits_);
        bits_ &= bits_ - 1;
        return position;
    }
    // Of those that next() has not given.
    std::size_t count();

private:
    std::uint64_t mark_more() {
        const std::size_t start = marked_;
        marked_ += ByteMarker::bytes;
        return marked_ <= text_.size() ? mark_(text_.data() + start, wanted_) : mark_last(start);
    }
    std::uint64_t mark_last(std::size_t start) const;

    std::string_view text_;
    ByteClass wanted_;
    std::uint64_t (*mark_)(const char*, ByteClass);
    std::size_t marked_ = 0;
    std::uint64_t bits_ = 0;
};

}  // namespace weirline
