#pragma once

#include "lib/compression/compression.hpp"
#include "lib/formats/input.hpp"

#include <weirline/output_file.hpp>
#include <weirline/record.hpp>

#include <stop_token>

namespace weirline::stages {

// Bounds all that one input unpacks to, at any depth: `max_size`, and `most_growth` bytes more for each
// byte of the input read so far. So a large file may be large inside, and a bomb is refused early.
class UnpackLimit {
public:
    static constexpr std::size_t most_growth = 200;

    UnpackLimit(Bytes max_size, std::stop_token stop) : max_size_(max_size), stop_(std::move(stop)) {}

    void count_packed(std::size_t size) { packed_ += size; }
    // These throw StageError.
    void count_unpacked(std::size_t size);
    void check_stop() const;

    bool is_passed() const { return unpacked_ > max_size_.count + most_growth * packed_; }

private:
    Bytes max_size_;
    std::stop_token stop_;
    std::size_t packed_ = 0;
    std::size_t unpacked_ = 0;
};

// A body's bytes, from memory or from its file.
class BodyStream final : public ByteStream {
public:
    // What is read of the stage's input itself raises the limit.
    BodyStream(std::shared_ptr<const Body> body, UnpackLimit& limit, bool is_input);

    bool read(std::string& out) override;
    std::size_t size() const { return size_; }
    std::size_t position() const { return position_; }
    void seek(std::size_t position) { position_ = position; }

private:
    std::shared_ptr<const Body> body_;
    UnpackLimit& limit_;
    FileDescriptor file_;
    std::size_t size_;
    std::size_t position_ = 0;
    std::size_t uncounted_ = 0;
};

// By the first bytes.
Compression compression_marked(std::string_view bytes);
// If the data `may_be_cut`, it is read as far as it goes.
std::shared_ptr<ByteStream> unpack(std::shared_ptr<Input> packed, Compression compression, UnpackLimit& limit,
                                   bool may_be_cut);

}  // namespace weirline::stages
