#include "read/input_file.hpp"

#include <weirline/error.hpp>

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>

namespace weirline::stages {
namespace {

constexpr std::size_t block_size = 65536;

}  // namespace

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
    std::array<char, block_size> block;  // NOLINT(cppcoreguidelines-pro-type-member-init): read() fills it
    while (!is_stopped() && (regular_ || wait_for_descriptor(file_.get(), POLLIN, stop_))) {
        const ssize_t size = ::read(file_.get(), block.data(), block.size());
        if (size >= 0) {
            out.append(block.data(), static_cast<std::size_t>(size));
            bytes_read_ += static_cast<std::size_t>(size);
            is_in_line_ = size > 0 && out.back() != '\n';
            return size > 0;
        }
        if (errno != EINTR && errno != EAGAIN) throw StageError("io", describe_errno("read", name_));
    }
    if (!regular_ && !decompressor_ && std::exchange(is_in_line_, false) && finish_line(out)) return true;
    throw StageError("stopped", "reading " + name_ + " was stopped");
}

// A byte at a time, so that the pipe's next reader begins at a line.
bool InputFile::finish_line(std::string& out) {
    const std::size_t before = out.size();
    char letter = 0;
    while (letter != '\n' && out.size() - before < block_size && is_readable() &&
           ::read(file_.get(), &letter, 1) == 1)
        out += letter;
    return out.size() > before;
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

bool InputFile::is_readable() const {
    pollfd watched{file_.get(), POLLIN, 0};
    return ::poll(&watched, 1, 0) > 0;
}

bool InputFile::has_data_ready() const { return regular_ || unpacking_ || (!is_stopped() && is_readable()); }

double InputFile::share_read() const {
    return size_ == 0 ? 0
                      : static_cast<double>(bytes_read_ - packed_left_.size()) / static_cast<double>(size_);
}

// Files such as those in /proc have bytes and no size.
std::optional<FileStamp> InputFile::stamp(Bytes max_size) const {
    if (!regular_ || size_ == 0 || size_ > max_size.count) return std::nullopt;
    return FileStamp{size_, changed_ns_};
}

void InputFile::read_all(Bytes max_size, std::string& bytes) {
    if (size_ <= max_size.count) {
        bytes.reserve(size_);
        while (bytes.size() <= max_size.count && read(bytes)) continue;
        if (bytes.size() <= max_size.count) return;
    }
    throw StageError("too_large", name_ + " is larger than max_size, " + to_string(max_size));
}

}  // namespace weirline::stages
