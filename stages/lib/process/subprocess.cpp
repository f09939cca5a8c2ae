#include "lib/process/subprocess.hpp"

#include "lib/common/handle.hpp"

#include <weirline/error.hpp>
#include <weirline/suggest.hpp>
#include <weirline/text.hpp>

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <cstring>

namespace weirline::stages {
namespace {

constexpr std::size_t piece_size = kibibytes(64).count;

[[noreturn]] void fail_to_start(const Command& command, int error) {
    const bool may_pass = error == EAGAIN || error == ENOMEM || error == EMFILE || error == ENFILE;
    std::string cause = std::generic_category().message(error);
    if (error == ENOEXEC) cause += "; a script needs a first line such as #!/bin/sh";
    if (error == ENOENT) cause += "; if it is a script, check its #! line";
    throw StageError("exec", "cannot start " + in_quotes(command.arguments.front()) + ": " + cause,
                     may_pass ? Severity::transient : Severity::permanent);
}

std::array<FileDescriptor, 2> make_pipe(const Command& command) {
    std::array<int, 2> ends{};
    if (::pipe2(ends.data(), O_CLOEXEC) != 0) fail_to_start(command, errno);
    return {FileDescriptor(ends[0]), FileDescriptor(ends[1])};
}

FileDescriptor non_blocking(FileDescriptor end) {
    if (end) ::fcntl(end.get(), F_SETFL, O_NONBLOCK);
    return end;
}

std::vector<std::string> environment_of(const Command& command) {
    std::vector<std::string> entries;
    for (char** entry = environ; entry != nullptr && *entry != nullptr; ++entry) entries.emplace_back(*entry);
    for (const auto& [name, value] : command.environment) {
        const std::string start = name + "=";
        std::erase_if(entries, [&](const std::string& entry) { return entry.starts_with(start); });
        entries.push_back(start + value);
    }
    return entries;
}

std::vector<char*> pointers_to(const std::vector<std::string>& strings) {
    std::vector<char*> pointers(strings.size() + 1);
    std::ranges::transform(strings, pointers.begin(),
                           [](const std::string& text) { return const_cast<char*>(text.c_str()); });
    return pointers;
}

pid_t spawn(const Command& command, const std::array<int, 3>& streams) {
    const auto check = [&](int error) {
        if (error != 0) fail_to_start(command, error);
    };
    posix_spawn_file_actions_t action_storage;
    check(::posix_spawn_file_actions_init(&action_storage));
    const Handle<posix_spawn_file_actions_t, ::posix_spawn_file_actions_destroy> actions(&action_storage);
    int target = 0;
    for (const int stream : streams)
        check(::posix_spawn_file_actions_adddup2(actions.get(), stream, target++));
    check(::posix_spawn_file_actions_addclosefrom_np(actions.get(), target));

    posix_spawnattr_t attribute_storage;
    check(::posix_spawnattr_init(&attribute_storage));
    const Handle<posix_spawnattr_t, ::posix_spawnattr_destroy> attributes(&attribute_storage);
    sigset_t signals;
    ::sigemptyset(&signals);
    check(::posix_spawnattr_setsigmask(attributes.get(), &signals));
    // sigfillset() leaves out glibc's own two signals, which the child would then ignore.
    std::memset(&signals, 0xFF, sizeof signals);
    check(::posix_spawnattr_setsigdefault(attributes.get(), &signals));
    check(::posix_spawnattr_setflags(attributes.get(),
                                     POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF));

    const std::vector<std::string> environment = environment_of(command);
    pid_t id = 0;
    check(::posix_spawn(&id, command.program.c_str(), actions.get(), attributes.get(),
                        pointers_to(command.arguments).data(), pointers_to(environment).data()));
    return id;
}

// Closes the pipe at its end.
bool read_piece(FileDescriptor& pipe, std::string& into) {
    if (!pipe) return false;
    std::array<char, piece_size> piece;
    const ssize_t count = ::read(pipe.get(), piece.data(), piece.size());
    if (count > 0) {
        into.append(piece.data(), static_cast<std::size_t>(count));
    } else if (count == 0 || errno != EAGAIN) {
        pipe = {};
    }
    return count > 0;
}

bool is_executable(const std::string& path) {
    struct stat status {};
    return ::stat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode) && ::access(path.c_str(), X_OK) == 0;
}

}  // namespace

std::optional<std::string> find_program(const std::string& name, const char* folders) {
    if (name.find('/') != std::string::npos) return is_executable(name) ? std::optional(name) : std::nullopt;
    if (folders == nullptr) folders = std::getenv("PATH");
    const std::string list = folders != nullptr ? folders : "/usr/local/bin:/usr/bin:/bin";
    for (std::size_t start = 0; start <= list.size();) {
        const std::size_t stop = std::min(list.find(':', start), list.size());
        std::string path = (stop == start ? "." : list.substr(start, stop - start)) + "/" + name;
        if (is_executable(path)) return path;
        start = stop + 1;
    }
    return std::nullopt;
}

std::string describe(const ExitStatus& status) {
    if (status.code) return "exited with status " + std::to_string(*status.code);
    if (status.signal == 0)
        return "ended, and its status is lost because this process ignores or handles SIGCHLD";
    const char* name = ::sigdescr_np(status.signal);
    return "was killed by signal " + std::to_string(status.signal) +
           (name != nullptr ? " (" + std::string(name) + ")" : "");
}

std::string last_words(std::string_view errors) {
    constexpr std::size_t most = 1000;
    const std::string text = repair_utf8(std::string(errors));
    std::string_view words = trim(text);
    if (words.size() <= most) return std::string(words);
    words.remove_prefix(words.size() - most);
    while (is_continuation_byte(words.front())) words.remove_prefix(1);
    return "…" + std::string(words);
}

Subprocess::Subprocess(const Command& command, const FileDescriptor& input_file) {
    auto input = input_file ? std::array<FileDescriptor, 2>() : make_pipe(command);
    auto output = make_pipe(command);
    auto errors = make_pipe(command);
    lifeline_ = make_pipe(command);
    stopped_ = FileDescriptor(::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK));
    if (!stopped_) fail_to_start(command, errno);

    id_ = spawn(command, {input_file ? input_file.get() : input[0].get(), output[1].get(), errors[1].get()});
    tie_to_this_process();
    if (command.most_memory) {
        const rlimit most{command.most_memory->count, command.most_memory->count};
        ::prlimit(id_, RLIMIT_DATA, &most, nullptr);
    }
    exited_ = FileDescriptor(static_cast<int>(::syscall(SYS_pidfd_open, id_, 0)));
    input_ = non_blocking(std::move(input[1]));
    output_ = non_blocking(std::move(output[0]));
    errors_ = non_blocking(std::move(errors[0]));
}

// When one end of a pipe closes, Linux signals the owner of the other. Only this process holds these two,
// so its death kills the group. PR_SET_PDEATHSIG would spare grandchildren, and fire when a thread ends.
void Subprocess::tie_to_this_process() {
    for (const FileDescriptor& end : lifeline_) {
        ::fcntl(end.get(), F_SETOWN, -id_);
        ::fcntl(end.get(), F_SETSIG, SIGKILL);
        ::fcntl(end.get(), F_SETFL, O_ASYNC);
    }
}

Subprocess::Event Subprocess::receive(std::string& output, const std::stop_token& stop, TimePoint deadline) {
    return wait(false, output, stop, deadline);
}

Subprocess::Event Subprocess::exchange(std::string_view& input, std::string& output,
                                       const std::stop_token& stop, TimePoint deadline) {
    if (input_ && !input.empty()) {
        const BrokenPipeShield shield;
        const ssize_t count = ::write(input_.get(), input.data(), input.size());
        if (count >= 0) {
            input.remove_prefix(static_cast<std::size_t>(count));
            if (input.empty()) return Event::progress;
        } else if (errno != EAGAIN) {
            close_input();
        }
    }
    return wait(!input.empty(), output, stop, deadline);
}

// A pipe of one page has room only when it is empty, so poll() can tell when the child has read it all.
void Subprocess::narrow_input() { ::fcntl(input_.get(), F_SETPIPE_SZ, 1); }

Subprocess::Event Subprocess::await_reading(std::string& output, const std::stop_token& stop) {
    return wait(true, output, stop, TimePoint::max());
}

bool Subprocess::has_read_input() const {
    int unread = 0;
    return input_ && ::ioctl(input_.get(), FIONREAD, &unread) == 0 && unread == 0;
}

Subprocess::Event Subprocess::wait(bool for_room, std::string& output, const std::stop_token& stop,
                                   TimePoint deadline) {
    using std::chrono::milliseconds;
    if (stop.stop_requested()) return Event::stopped;
    const TimePoint now = std::chrono::steady_clock::now();
    if (now >= deadline) return Event::late;
    if (status_) return read_output(output) ? Event::progress : Event::ended;

    const Duration longest = exited_ ? milliseconds(60'000) : milliseconds(5);
    const auto patience = std::chrono::ceil<milliseconds>(std::min(deadline - now, longest));
    std::array<pollfd, 5> watched{{{for_room ? input_.get() : -1, POLLOUT, 0},
                                   {output_.get(), POLLIN, 0},
                                   {errors_.get(), POLLIN, 0},
                                   {exited_.get(), POLLIN, 0},
                                   {stopped_.get(), POLLIN, 0}}};
    {
        const std::stop_callback on_stop(stop, [this] { ::eventfd_write(stopped_.get(), 1); });
        ::poll(watched.data(), watched.size(), static_cast<int>(patience.count()));
    }
    const auto& [room, new_output, new_errors, gone, woken] = watched;
    if (eventfd_t count = 0; woken.revents != 0) ::eventfd_read(stopped_.get(), &count);
    if ((room.revents & POLLERR) != 0 && !has_read_input()) close_input();
    if (new_output.revents != 0) read_output(output);
    if (new_errors.revents != 0) read_errors();
    if (exited_ ? gone.revents != 0 : has_exited()) {
        end();
        // A pipe holds at most 1 MiB, and a process that has left the group may never stop writing.
        for (std::size_t left = mebibytes(1).count; left > 0 && read_errors();) left -= piece_size;
    }
    return Event::progress;
}

bool Subprocess::read_output(std::string& output) { return read_piece(output_, output); }

bool Subprocess::read_errors() {
    if (!read_piece(errors_, error_tail_)) return false;
    if (error_watcher_) error_watcher_(error_tail_);
    error_tail_.erase(0, error_tail_.size() - std::min(error_tail_.size(), error_tail_size.count));
    return true;
}

bool Subprocess::has_exited() const {
    siginfo_t info{};
    return ::waitid(P_PID, static_cast<id_t>(id_), &info, WEXITED | WNOHANG | WNOWAIT) != 0 ||
           info.si_pid != 0;
}

void Subprocess::end() noexcept {
    if (status_) return;
    // The id is ours only until the child is reaped, which a host may have done. The lifeline is always safe.
    if (siginfo_t info{}; ::waitid(P_PID, static_cast<id_t>(id_), &info, WEXITED | WNOHANG | WNOWAIT) == 0) {
        ::kill(-id_, SIGKILL);
        ::kill(id_, SIGKILL);
    }
    lifeline_ = {};
    int status = 0;
    pid_t reaped = ::waitpid(id_, &status, 0);
    while (reaped < 0 && errno == EINTR) reaped = ::waitpid(id_, &status, 0);
    status_ = ExitStatus();
    if (reaped > 0 && WIFEXITED(status)) status_->code = WEXITSTATUS(status);
    if (reaped > 0 && WIFSIGNALED(status)) status_->signal = WTERMSIG(status);
}

}  // namespace weirline::stages
