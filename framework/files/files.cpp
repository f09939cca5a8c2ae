#include <weirline/error.hpp>
#include <weirline/files.hpp>

#include <fcntl.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <filesystem>
#include <fstream>

namespace weirline {
namespace {

namespace fs = std::filesystem;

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
    std::error_code problem;
    const std::uintmax_t size = fs::file_size(path, problem);
    if (problem) throw StageError("io", "cannot read " + path + ": " + problem.message());
    std::ifstream file(path, std::ios::binary);
    std::string bytes(size, '\0');
    if (!file.read(bytes.data(), std::ssize(bytes))) throw StageError("io", describe_errno("read", path));
    return bytes;
}

void append_durably(const std::string& path, std::string_view bytes) {
    const FileDescriptor file(::open(path.c_str(), O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0666));
    errno = file ? ENOSPC : errno;  // What a short write means.
    if (!file || ::write(file.get(), bytes.data(), bytes.size()) != std::ssize(bytes) ||
        ::fdatasync(file.get()) != 0)
        fail_to("write", path);
}

void fail_to(std::string_view action, std::string_view path) {
    throw StageError("io", describe_errno(action, path == "-" ? "standard output" : path), Severity::fatal);
}

bool set_aside(const std::string& path) {
    std::error_code missing;
    if (!fs::is_regular_file(path, missing) || fs::file_size(path) == 0) return false;
    if (::rename(path.c_str(), (path + std::string(old_suffix)).c_str()) != 0) fail_to("set aside", path);
    return true;
}

bool keep_as_old(const std::string& path) {
    std::error_code problem;
    if (!fs::is_regular_file(path, problem) || fs::file_size(path) == 0) return false;
    const std::string old = path + std::string(old_suffix);
    fs::remove(old, problem);
    fs::create_hard_link(path, old, problem);
    return !problem || set_aside(path);  // Some file systems have no links.
}

void sync_folder_of(const std::string& path) {
    const std::string folder = fs::absolute(path).parent_path();
    const FileDescriptor opened(::open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    if (!opened || (::fsync(opened.get()) != 0 && errno != EINVAL)) fail_to("sync", folder);
}

void make_folders_for(const std::string& path) {
    const fs::path folder = fs::path(path).parent_path();
    std::error_code ignored;  // Whatever is wrong with the path, opening it will say.
    if (folder.empty() || fs::exists(folder, ignored)) return;
    make_folders_for(folder);
    if (fs::create_directory(folder, ignored)) sync_folder_of(folder);
}

std::string prepare_output(std::string path) {
    std::error_code ignored;  // Whatever is wrong with the path, opening it will say.
    if (fs::is_symlink(path, ignored)) path = fs::weakly_canonical(path);
    if (fs::is_directory(path, ignored) || path.ends_with('/')) {
        errno = EISDIR;
        fail_to("write", path);
    }
    make_folders_for(path);
    return path;
}

void lock_output(const FileDescriptor& file, const std::string& path) {
    if (::flock(file.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
        throw StageError("io", "another run is writing " + path, Severity::fatal);
}

void write_all(const FileDescriptor& file, std::string_view bytes, const std::string& path) {
    while (!bytes.empty()) {
        const ssize_t written = ::write(file.get(), bytes.data(), bytes.size());
        if (written < 0 && errno != EINTR) fail_to("write", path);
        if (written > 0) bytes.remove_prefix(static_cast<std::size_t>(written));
    }
}

FileDescriptor make_temporary_file() {
    std::string path = fs::temp_directory_path() / "weirline-XXXXXX";
    FileDescriptor file(::mkostemp(path.data(), O_CLOEXEC));
    if (!file) fail_to("make", path);
    ::unlink(path.c_str());
    return file;
}

std::string hidden_beside(const std::string& path, std::string_view suffix) {
    return fs::path(path).replace_filename("." + fs::path(path).filename().string().append(suffix));
}

OutputLock::OutputLock(const std::string& output) : path_(hidden_beside(output, ".lock")) {
    // The run that held the lock may have removed its file since it was opened here.
    for (struct stat status{}; status.st_nlink == 0;) {
        file_ = FileDescriptor(::open(path_.c_str(), O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600));
        if (!file_) fail_to("create", output);
        lock_output(file_, output);
        if (::fstat(file_.get(), &status) != 0) fail_to("lock", output);
    }
}

OutputLock::~OutputLock() { ::unlink(path_.c_str()); }

}  // namespace weirline
