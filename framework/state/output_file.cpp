#include <weirline/error.hpp>
#include <weirline/output_file.hpp>

#include <fcntl.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <climits>
#include <csignal>
#include <filesystem>
#include <fstream>
#include <optional>
#include <thread>

namespace weirline {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void fail_to(std::string_view action, const std::string& path) {
    throw StageError("io", describe_errno(action, path == "-" ? "standard output" : path), Severity::fatal);
}

sigset_t only_sigpipe() {
    sigset_t signals;
    ::sigemptyset(&signals);
    ::sigaddset(&signals, SIGPIPE);
    return signals;
}

}  // namespace

FileDescriptor::~FileDescriptor() {
    if (descriptor_ >= 0) ::close(descriptor_);
}

BrokenPipeShield::BrokenPipeShield() {
    const sigset_t pipe = only_sigpipe();
    sigset_t earlier;
    ::pthread_sigmask(SIG_BLOCK, &pipe, &earlier);
    was_blocked_ = ::sigismember(&earlier, SIGPIPE) == 1;
}

BrokenPipeShield::~BrokenPipeShield() {
    if (was_blocked_) return;
    const sigset_t pipe = only_sigpipe();
    const timespec at_once{};
    ::sigtimedwait(&pipe, nullptr, &at_once);
    ::pthread_sigmask(SIG_UNBLOCK, &pipe, nullptr);
}

bool wait_for_descriptor(int descriptor, short events, const std::stop_token& stop) {
    std::array<pollfd, 2> watched{{{descriptor, events, 0}, {-1, POLLIN, 0}}};
    if (::poll(watched.data(), 1, 0) > 0) return true;

    const FileDescriptor stopped(::eventfd(0, EFD_CLOEXEC));
    if (!stopped) fail_to("wait for", "a pipe");
    const std::stop_callback on_stop(stop, [&] { ::eventfd_write(stopped.get(), 1); });
    watched[1].fd = stopped.get();
    while (::poll(watched.data(), watched.size(), -1) < 0 && errno == EINTR) continue;
    return watched[0].revents != 0;
}

std::string describe_errno(std::string_view action, std::string_view path) {
    const std::string cause = std::generic_category().message(errno);
    return std::string("cannot ").append(action).append(" ").append(path).append(": ").append(cause);
}

std::string read_whole_file(const std::string& path) {
    std::ifstream file(path, std::ios::binary);
    std::error_code problem;
    std::string bytes(file && fs::is_regular_file(path, problem) ? fs::file_size(path) : 0, '\0');
    if (!file.read(bytes.data(), std::ssize(bytes))) throw StageError("io", describe_errno("read", path));
    return bytes;
}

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
    std::error_code ignored;  // Whatever is wrong with the path, open() will say it.
    if (fs::is_symlink(path_, ignored)) path_ = fs::weakly_canonical(path_);
    if (fs::is_directory(path_, ignored) || path_.ends_with('/')) {
        errno = EISDIR;
        fail_to("write", path_);
    }
    fs::create_directories(fs::path(path_).parent_path(), ignored);
    unfinished_path_ = path_ + std::string(unfinished_suffix);
    file_ =
        FileDescriptor(::open(unfinished_path_.c_str(), O_WRONLY | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0666));
    if (!file_) fail_to("create", unfinished_path_);
    if (::flock(file_.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
        throw StageError("io", "another run is writing " + path_, Severity::fatal);
    }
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
    if (!is_direct() && ::rename(unfinished_path_.c_str(), path_.c_str()) != 0) fail_to("replace", path_);
    published_ = true;
}

std::string OutputFile::withhold() {
    if (is_direct() || published_) return {};
    if (written_) return unfinished_path_;
    ::unlink(unfinished_path_.c_str());
    return {};
}

}  // namespace weirline
