#pragma once

#include "lib/compression/compression.hpp"

#include <weirline/call.hpp>

namespace weirline::stages {

// Undoes one coding of a body, within `max_size` and the run's memory. libcurl would inflate a
// whole network buffer at once, also for a paused transfer, and takes a cut stream for a whole one.
class Unpacker {
public:
    Unpacker(std::string packed, Compression encoding, Bytes max_size);
    Unpacker(const Unpacker&) = delete;

    // Returns false if the call has to wait for memory. Throws StageError.
    bool run(Call& call);
    std::string take();

private:
    const std::string packed_;
    const Bytes max_size_;
    std::string_view rest_;
    std::unique_ptr<Decompressor> decompressor_;
    std::string body_;
    std::size_t allowance_;
};

Error too_large(Bytes max_size);

}  // namespace weirline::stages
