#include "lib/html/text_builder.hpp"

#include "lib/html/blocks.hpp"

#include <weirline/text.hpp>

namespace weirline::stages {

inline void TextBuilder::make_room(std::size_t bytes) {
    constexpr std::size_t widest_gap = 2;
    constexpr std::size_t step = 4096;
    const std::size_t needed = size_ + widest_gap + bytes + block_bytes;
    if (needed > buffer_.size()) buffer_.resize(needed + step);
}

inline void TextBuilder::trim_end() {
    while (size_ > 0 && is_ascii_space(buffer_[size_ - 1])) --size_;
}

inline void TextBuilder::write_gap() {
    if (pending_ >= Gap::line) {
        trim_end();
        std::memset(&buffer_[size_], '\n', 2);
        if (size_ > 0) size_ += pending_ == Gap::line ? 1 : 2;
    } else {
        buffer_[size_] = ' ';
        size_ += static_cast<std::size_t>(pending_ == Gap::space && size_ > 0);
    }
    pending_ = Gap::none;
    if (marks_.are_waiting()) [[unlikely]]
        write_marks(marks_.take_waiting());
}

void TextBuilder::write_marks(std::string_view marks) {
    // The buffer grows by as much, so that room which was made for a text is still there.
    buffer_.resize(buffer_.size() + marks.size());
    size_ += marks.copy(&buffer_[size_], marks.size());
}

void TextBuilder::add_collapsed(std::string_view text, const char* readable_end) {
    make_room(text.size());
    const char* const end = text.data() + text.size();
    for (const char* at = text.data(); at < end;) {
        const ByteBlock block = block_at(at, readable_end);
        const unsigned beyond = ~0U << std::min<std::size_t>(end - at, block_bytes);
        const unsigned controls = match_bits(block - '\t' <= '\r' - '\t');
        const unsigned spaces = controls | match_bits(block == ' ');
        if ((spaces & 1U) != 0) {
            gap(Gap::space);
            at += std::countr_zero(~spaces | beyond);
            continue;
        }
        // Single spaces between words are copied along with them.
        const int length = std::countr_zero(controls | beyond | (spaces & (spaces | beyond) >> 1U));
        write_gap();
        std::memcpy(&buffer_[size_], &block, block_bytes);
        size_ += length;
        at += length;
    }
}

void TextBuilder::add_verbatim(std::string_view text) {
    if (text.empty()) return;
    make_room(text.size());
    write_gap();
    size_ += text.copy(&buffer_[size_], text.size());
}

std::string TextBuilder::finish() && {
    buffer_.resize(size_);
    TextMarks::spell(buffer_);
    size_ = buffer_.size();
    trim_end();
    // A copy, since the text may wait in a buffer for long and should take no more than its size.
    return buffer_.substr(0, size_);
}

}  // namespace weirline::stages
