#include <weirline/error.hpp>
#include <weirline/output_file.hpp>

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <climits>
#include <filesystem>
#include <optional>
#include <thread>

namespace weirline {

namespace fs = std::filesystem;

OutputFile::OutputFile(const std::string& path, std::stop_token cancelled)
    : path_(path), cancelled_(std::move(cancelled)) {
    if (is_direct(path)) {
        open_directly();
    } else {
        open_beside();
    }
}

bool OutputFile::is_direct(const std::string& path) {
    // These names lead to whatever the shell opened, which may be a regular file.
    if (path == "-" || path.starts_with("/dev/std") || path.starts_with("/dev/fd/") ||
        path.starts_with("/proc/"))
        return true;
    std::error_code missing;
    return fs::is_other(fs::status(path, missing));
}

void OutputFile::open_directly() {
    while (!file_ && !cancelled_.stop_requested()) {
        file_ = FileDescriptor(path_ == "-" || path_ == "/dev/stdout"
                                   ? ::fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0)
                                   : ::open(path_.c_str(), O_WRONLY | O_APPEND | O_NONBLOCK | O_CLOEXEC));
        if (file_) break;
        // A named pipe has no reader yet, and waiting inside open() could not be cancelled.
        if (const int cause = errno; cause != ENXIO || !fs::is_fifo(path_)) {
            errno = cause;
            fail_to("open", path_);
        }
        std::this_thread::sleep_for(std::chrono::milliseconds(20));
    }
    struct stat status {};
    may_block_ = ::fstat(file_.get(), &status) != 0 || !S_ISREG(status.st_mode);
}

void OutputFile::open_beside() {
    path_ = prepare_output(path_);
    unfinished_path_ = path_ + std::string(unfinished_suffix);
    file_ =
        FileDescriptor(::open(unfinished_path_.c_str(), O_WRONLY | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0666));
    if (!file_) fail_to("create", unfinished_path_);
    lock_output(file_, path_);
    if (::ftruncate(file_.get(), 0) != 0) fail_to("empty", unfinished_path_);
    // A private file stays private when it is replaced.
    if (struct stat earlier{}; ::stat(path_.c_str(), &earlier) == 0)
        ::fchmod(file_.get(), (earlier.st_mode & 0777U) | S_IWUSR);
}

bool OutputFile::write(std::string_view bytes) {
    std::optional<BrokenPipeShield> shield;
    if (may_block_) shield.emplace();
    while (!bytes.empty()) {
        // A pipe that polls as writable takes this much without blocking, so a wait can be cancelled.
        if (may_block_ && !wait_for_descriptor(file_.get(), POLLOUT, cancelled_)) return true;
        const std::size_t size = may_block_ ? std::min<std::size_t>(bytes.size(), PIPE_BUF) : bytes.size();
        const ssize_t written = ::write(file_.get(), bytes.data(), size);
        if (written >= 0) {
            bytes.remove_prefix(static_cast<std::size_t>(written));
            written_ = true;
        } else if (errno == EPIPE) {
            return false;
        } else if (errno != EINTR && errno != EAGAIN) {
            fail_to("write", path_);
        }
    }
    return true;
}

void OutputFile::finish() {
    if (!is_direct() && !cancelled_.stop_requested() && ::fdatasync(file_.get()) != 0)
        fail_to("write", path_);
}

void OutputFile::publish() {
    if (is_direct()) return;
    if (::rename(unfinished_path_.c_str(), path_.c_str()) != 0) fail_to("replace", path_);
    published_ = true;
    sync_folder_of(path_);
}

std::string OutputFile::withhold() {
    if (is_direct() || published_) return {};
    if (written_) return unfinished_path_;
    ::unlink(unfinished_path_.c_str());
    return {};
}

}  // namespace weirline
