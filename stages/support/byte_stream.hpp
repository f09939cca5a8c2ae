#pragma once

#include <string>

namespace weirline::stages {

// Bytes that come a block at a time. Its errors are StageErrors.
class ByteStream {
public:
    virtual ~ByteStream() = default;

    // Appends at least a byte, or returns false at the end.
    virtual bool read(std::string& out) = 0;
    // Whether read() would probably return without waiting for a pipe's writer.
    virtual bool has_data_ready() const { return true; }
};

}  // namespace weirline::stages
