#include "lib/http/unpacker.hpp"

#include <algorithm>

namespace weirline::stages {
namespace {

constexpr Bytes one_step = kibibytes(32);
// Above this, room that was never written takes no memory.
constexpr Bytes largest_trimmed = mebibytes(1);

// A gzip stream ends with its last member's size. It is only a guess, since anyone can write it.
std::size_t likely_size(std::string_view packed, Compression encoding) {
    constexpr std::size_t usual_ratio = 4;
    constexpr std::size_t highest_ratio = 1032;
    if (encoding != Compression::gzip || packed.size() < 4) return usual_ratio * packed.size();
    std::size_t size = 0;
    for (std::size_t back = 1; back <= 4; ++back)
        size = size << 8U | static_cast<unsigned char>(packed[packed.size() - back]);
    return std::min(size, highest_ratio * packed.size());
}

}  // namespace

Error too_large(Bytes max_size) {
    return {"too_large", "the body is larger than max_size, " + to_string(max_size)};
}

Unpacker::Unpacker(std::string packed, Spool file, Compression encoding, Bytes max_size, bool may_spool)
    : packed_(std::move(packed)),
      packed_file_(std::move(file)),
      max_size_(max_size),
      most_in_memory_(may_spool ? std::min(max_size, largest_body_in_memory).count : max_size.count),
      rest_(packed_),
      decompressor_(Decompressor::make(encoding)),
      allowance_(packed_file_ ? mebibytes(1).count
                              : std::min(likely_size(packed_, encoding), most_in_memory_)) {}

// Says whether there is more.
bool Unpacker::step() {
    if (decompressor_->step(rest_, body_)) return true;
    if (packed_read_ == packed_file_.size()) return false;
    rest_ = packed_ = packed_file_.read(packed_read_, kibibytes(256).count);
    packed_read_ += packed_.size();
    return true;
}

bool Unpacker::run(Call& call) {
    const std::stop_token stop = call.stop_token();
    while (call.hold(packed_.size() + allowance_)) {
        body_.reserve(allowance_ + one_step.count);
        bool more = true;
        while (more && body_.size() <= allowance_ && !stop.stop_requested()) more = step();
        if (spool_.size() + body_.size() > max_size_.count) throw StageError(too_large(max_size_));
        if (spool_ || packed_file_ || body_.size() > most_in_memory_) {
            spool_.append(body_);
            body_.clear();
            if (on_progress) on_progress();
        }
        // Between two members of a gzip file, what has been unpacked would pass for the whole.
        if (more && stop.stop_requested())
            throw StageError("stopped", "unpacking the body was stopped", Severity::transient);
        if (!more) {
            try {
                decompressor_->check_complete();
            } catch (const StageError& cut) {
                throw StageError(cut.error().kind, cut.what(), Severity::transient);
            }
            return true;
        }
        if (!spool_) allowance_ = std::min(2 * body_.size(), most_in_memory_);
    }
    return false;
}

std::string Unpacker::take() {
    if (body_.size() < largest_trimmed.count) body_.shrink_to_fit();
    return std::move(body_);
}

}  // namespace weirline::stages
