#pragma once

#include "lib/compression/compression.hpp"

#include <weirline/units.hpp>

#include <fstream>

namespace weirline::stages {

inline constexpr Bytes file_block = kibibytes(256);

// Reads an output file back, from the start of any of its compression frames.
class FileReader {
public:
    FileReader(std::string path, Compression compression, std::uint64_t offset = 0);

    // The next bytes, up to `most`, which are valid until the next call. Empty at the end.
    std::string_view read(std::uint64_t most = file_block.count);

private:
    void fill();

    const std::string path_;
    std::ifstream file_;
    const std::unique_ptr<Decompressor> decompressor_;
    std::string packed_;
    std::string_view packed_left_;
    bool has_more_ = false;  // The decompressor has, without new input.
    std::string bytes_;
    std::string_view left_;
};

}  // namespace weirline::stages
