#include "read/input_file.hpp"

#include <weirline/error.hpp>

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>

namespace weirline::stages {

InputFile::InputFile(const std::string& path, Compression compression, std::stop_token stop)
    : name_(path == "-" ? "standard input" : path),
      stop_(std::move(stop)),
      // Without O_NONBLOCK, opening a named pipe waits for its writer and cannot be stopped.
      file_(path == "-" ? ::fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                        : ::open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC)),
      decompressor_(Decompressor::make(compression)) {
    struct stat status {};
    if (!file_ || ::fstat(file_.get(), &status) != 0) throw StageError("io", describe_errno("open", name_));
    regular_ = S_ISREG(status.st_mode);
    size_ = regular_ ? static_cast<std::size_t>(status.st_size) : 0;
    changed_ns_ = status.st_mtim.tv_sec * 1'000'000'000 + status.st_mtim.tv_nsec;
}

bool InputFile::read_raw(std::string& out) {
    std::array<char, 65536> block;  // NOLINT(cppcoreguidelines-pro-type-member-init): read() fills it
    while (!stop_.stop_requested() && (regular_ || wait_for_descriptor(file_.get(), POLLIN, stop_))) {
        const ssize_t size = ::read(file_.get(), block.data(), block.size());
        if (size >= 0) {
            out.append(block.data(), static_cast<std::size_t>(size));
            bytes_read_ += static_cast<std::size_t>(size);
            return size > 0;
        }
        if (errno != EINTR && errno != EAGAIN) throw StageError("io", describe_errno("read", name_));
    }
    throw StageError("stopped", "reading " + name_ + " was stopped");
}

bool InputFile::read(std::string& out) {
    if (!decompressor_) return read_raw(out);
    for (const std::size_t before = out.size(); out.size() == before;) {
        if (!unpacking_) {
            packed_.clear();
            if (!read_raw(packed_)) {
                decompressor_->check_complete();
                return false;
            }
            packed_left_ = packed_;
        }
        unpacking_ = decompressor_->step(packed_left_, out);
    }
    return true;
}

bool InputFile::has_data_ready() const {
    pollfd watched{file_.get(), POLLIN, 0};
    return regular_ || unpacking_ || ::poll(&watched, 1, 0) > 0;
}

double InputFile::share_read() const {
    return size_ == 0 ? 0
                      : static_cast<double>(bytes_read_ - packed_left_.size()) / static_cast<double>(size_);
}

// Files such as those in /proc have bytes and no size.
std::optional<FileStamp> InputFile::stamp(Bytes max_size) const {
    if (!regular_ || size_ == 0 || size_ > max_size.count) return std::nullopt;
    return FileStamp{size_, changed_ns_};
}

std::string InputFile::read_all(Bytes max_size) {
    std::string bytes;
    if (size_ <= max_size.count) {
        bytes.reserve(size_);
        while (bytes.size() <= max_size.count && read(bytes)) continue;
        if (bytes.size() <= max_size.count) return bytes;
    }
    throw StageError("too_large", name_ + " is larger than max_size, " + to_string(max_size));
}

}  // namespace weirline::stages
