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
    // How much of it read() has given, from 0 to 1. It stays 0 if that is not known.
    virtual double share_read() const { return 0; }
};

}  // namespace weirline::stages
