#pragma once

#include "lib/common/byte_stream.hpp"

#include <weirline/error.hpp>

#include <memory>
#include <optional>
#include <string_view>

namespace weirline::stages {

// A stream with look-ahead. A view lasts until the next call that reads. Once it has thrown it stays
// broken, which tells a damaged container from a bad part of one.
class Input final : public ByteStream {
public:
    explicit Input(std::shared_ptr<ByteStream> source) : source_(std::move(source)) {}

    // All that is buffered, which is at least `size` bytes unless the stream ends first.
    std::string_view peek(std::size_t size = 1);
    // Up to and with the next line feed, or else `longest` bytes or the rest. It starts `from` bytes on.
    std::string_view peek_line(std::size_t longest, std::size_t from = 0);
    // For bytes that were peeked at.
    void skip(std::size_t size) { start_ += size; }
    void skip_rest();
    std::string take_buffered();
    bool read(std::string& out) override;

    [[noreturn]] void fail(Error error);
    bool is_broken() const { return error_.has_value(); }

private:
    std::shared_ptr<ByteStream> source_;
    std::string buffer_;
    std::size_t start_ = 0;
    bool ended_ = false;
    std::optional<Error> error_;
};

}  // namespace weirline::stages
