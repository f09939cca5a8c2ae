#pragma once

#include "lib/common/byte_stream.hpp"
#include "lib/compression/compression.hpp"

#include <weirline/output_file.hpp>
#include <weirline/record.hpp>
#include <weirline/units.hpp>

#include <stop_token>
#include <string>

namespace weirline::stages {

// A file, a pipe or standard input ("-"). Its errors are StageErrors, also when `stop` ends a wait.
// After a stop, a pipe still gives the rest of the line that was begun, as far as that has arrived.
class InputFile final : public ByteStream {
public:
    InputFile(const std::string& path, Compression compression, std::stop_token stop);

    // For messages.
    const std::string& name() const { return name_; }
    bool read(std::string& out) override;
    bool has_data_ready() const override;
    double share_read() const override;
    // Appends to `bytes`, which keeps what had been read if it throws.
    void read_all(Bytes max_size, std::string& bytes);
    // Nothing more is taken from the file.
    void close() { file_ = {}; }
    // Empty unless it is a regular file of at most `max_size`.
    std::optional<FileStamp> stamp(Bytes max_size) const;

private:
    bool is_stopped() const { return !file_ || stop_.stop_requested(); }
    bool is_readable() const;
    bool read_raw(std::string& out);
    bool finish_line(std::string& out);

    std::string name_;
    std::stop_token stop_;
    FileDescriptor file_;
    bool regular_ = false;
    std::size_t size_ = 0;
    std::size_t bytes_read_ = 0;
    bool is_in_line_ = false;
    std::int64_t changed_ns_ = 0;
    std::unique_ptr<Decompressor> decompressor_;
    std::string packed_;
    std::string_view packed_left_;
    bool unpacking_ = false;
};

}  // namespace weirline::stages
