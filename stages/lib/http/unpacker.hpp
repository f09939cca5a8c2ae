#pragma once

#include "lib/http/http.hpp"

#include <weirline/call.hpp>

namespace weirline::stages {

// Undoes one coding of a body, within `max_size` and the run's memory. libcurl would inflate a
// whole network buffer at once, also for a paused transfer, and takes a cut stream for a whole one.
class Unpacker {
public:
    Unpacker(std::string packed, Compression encoding, Bytes max_size)
        : Unpacker(std::move(packed), {}, encoding, max_size, false) {}
    // The packed bytes are in `file` if that is not empty. With `may_spool`, a large result goes to a file
    // too.
    Unpacker(std::string packed, Spool file, Compression encoding, Bytes max_size, bool may_spool);
    Unpacker(const Unpacker&) = delete;

    // Returns false if the call has to wait for memory. Throws StageError.
    bool run(Call& call);
    // One of these is empty.
    std::string take();
    const Spool& spool() const { return spool_; }

    std::function<void()> on_progress;  // For each piece that has gone to the file.

private:
    bool step();

    std::string packed_;
    const Spool packed_file_;
    std::size_t packed_read_ = 0;
    const Bytes max_size_;
    const std::size_t most_in_memory_;
    std::string_view rest_;
    std::unique_ptr<Decompressor> decompressor_;
    std::string body_;
    Spool spool_;
    std::size_t allowance_;
};

Error too_large(Bytes max_size);

}  // namespace weirline::stages
