#pragma once

#include <functional>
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

// The bytes that a function gives, which keeps the contract of read().
class FunctionStream final : public ByteStream {
public:
    explicit FunctionStream(std::function<bool(std::string&)> reader) : reader_(std::move(reader)) {}

    bool read(std::string& out) override { return reader_(out); }

private:
    std::function<bool(std::string&)> reader_;
};

}  // namespace weirline::stages
