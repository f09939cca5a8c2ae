#include "lib/formats/streams.hpp"

#include <fmt/format.h>

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

namespace weirline::stages {
namespace {

constexpr Bytes block_size = kibibytes(64);

class Unpacked final : public ByteStream {
public:
    Unpacked(std::shared_ptr<Input> packed, Compression compression, UnpackLimit& limit, bool may_be_cut)
        : packed_(std::move(packed)),
          decompressor_(Decompressor::make(compression)),
          limit_(limit),
          may_be_cut_(may_be_cut) {}

    bool read(std::string& out) override {
        const std::size_t before = out.size();
        while (out.size() == before) {
            std::string_view bytes = packed_->peek(has_more_ ? 0 : 1);
            if (bytes.empty() && !has_more_) {
                if (!may_be_cut_) decompressor_->check_complete();
                return false;
            }
            const std::size_t offered = bytes.size();
            has_more_ = decompressor_->step(bytes, out);
            packed_->skip(offered - bytes.size());
        }
        limit_.count_unpacked(out.size() - before);
        return true;
    }

private:
    std::shared_ptr<Input> packed_;
    std::unique_ptr<Decompressor> decompressor_;
    UnpackLimit& limit_;
    bool may_be_cut_;
    bool has_more_ = false;
};

}  // namespace

void UnpackLimit::count_unpacked(std::size_t size) {
    check_stop();
    unpacked_ += size;
    if (!is_passed()) return;
    throw StageError("too_large",
                     fmt::format("it unpacks to more than max_size, {}, and to over {} times its own size",
                                 to_string(max_size_), most_growth));
}

void UnpackLimit::check_stop() const {
    if (stop_.stop_requested()) throw StageError("stopped", "decoding was stopped");
}

BodyStream::BodyStream(std::shared_ptr<const Body> body, UnpackLimit& limit, bool is_input)
    : body_(std::move(body)), limit_(limit), size_(body_->loaded.size()) {
    if (body_->unread) {
        file_ = FileDescriptor(::open(body_->path().c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
        struct stat status {};
        if (!file_ || ::fstat(file_.get(), &status) != 0)
            throw StageError("io", describe_errno("open", body_->name));
        size_ = static_cast<std::size_t>(status.st_size);
    }
    if (is_input) uncounted_ = size_;
}

bool BodyStream::read(std::string& out) {
    limit_.check_stop();
    if (position_ >= size_) return false;
    const std::size_t size = std::min(block_size.count, size_ - position_);
    if (file_) {
        const std::size_t before = out.size();
        out.resize(before + size);
        const ssize_t got = ::pread(file_.get(), &out[before], size, static_cast<off_t>(position_));
        if (got < 0) throw StageError("io", describe_errno("read", body_->name));
        if (got == 0) throw StageError("io", body_->name + " shrank while it was read");
        out.resize(before + got);
        position_ += got;
    } else {
        out.append(body_->loaded, position_, size);
        position_ += size;
    }
    // A zip file's parts can overlap, and reading the same bytes again earns nothing.
    const std::size_t fresh = std::min(size, uncounted_);
    uncounted_ -= fresh;
    limit_.count_packed(fresh);
    return true;
}

Compression compression_marked(std::string_view bytes) {
    if (bytes.starts_with("\x1F\x8B")) return Compression::gzip;
    const bool is_skippable_frame =
        bytes.size() >= 4 && (bytes[0] & 0xF0) == 0x50 && bytes.substr(1, 3) == "\x2A\x4D\x18";
    return is_skippable_frame || bytes.starts_with("\x28\xB5\x2F\xFD") ? Compression::zstd
                                                                       : Compression::none;
}

std::shared_ptr<ByteStream> unpack(std::shared_ptr<Input> packed, Compression compression, UnpackLimit& limit,
                                   bool may_be_cut) {
    return std::make_shared<Unpacked>(std::move(packed), compression, limit, may_be_cut);
}

}  // namespace weirline::stages
