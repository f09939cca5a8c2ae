#include "support/process.hpp"

#include "support/waiting.hpp"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <stdexcept>

namespace weirline::testing {
namespace {

constexpr int patience_ms = 2 * std::chrono::milliseconds(patience).count();

std::vector<char*> pointers_to(const Strings& strings) {
    std::vector<char*> pointers;
    for (const std::string& text : strings) pointers.push_back(const_cast<char*>(text.c_str()));
    pointers.push_back(nullptr);
    return pointers;
}

void set_default(Strings& variables, const std::string& start, const char* value) {
    if (std::ranges::none_of(variables, [&](const std::string& one) { return one.starts_with(start); }))
        variables.push_back(start + value);
}

void drain(FileDescriptor& pipe, std::string& into) {
    std::array<char, 65536> block{};
    const ssize_t size = ::read(pipe.get(), block.data(), block.size());
    if (size > 0) {
        into.append(block.data(), static_cast<std::size_t>(size));
    } else {
        pipe = {};
    }
}

}  // namespace

Process::Process(const Strings& command, const std::filesystem::path& folder, const Strings& environment) {
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    std::vector<FileDescriptor> child_ends;
    for (FileDescriptor* ours : {&input_, &output_, &errors_}) {
        std::array<int, 2> ends{};
        if (::pipe2(ends.data(), O_CLOEXEC) != 0) throw std::runtime_error(describe_errno("make", "a pipe"));
        if (ours == &input_) std::swap(ends[0], ends[1]);
        *ours = FileDescriptor(ends[0]);
        posix_spawn_file_actions_adddup2(&actions, ends[1], static_cast<int>(child_ends.size()));
        child_ends.emplace_back(ends[1]);
    }
    ::fcntl(input_.get(), F_SETFL, O_NONBLOCK);
    posix_spawn_file_actions_addchdir_np(&actions, folder.c_str());

    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    sigset_t all;
    sigfillset(&all);
    posix_spawnattr_setsigdefault(&attributes, &all);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGDEF);

    Strings variables = environment;
    set_default(variables, "PATH=", "/usr/local/bin:/usr/bin:/bin");
    // So that the stalls of a soak reach the programs under test.
    if (const char* const preload = std::getenv("LD_PRELOAD")) set_default(variables, "LD_PRELOAD=", preload);
    errno = ::posix_spawnp(&id_, command.front().c_str(), &actions, &attributes, pointers_to(command).data(),
                           pointers_to(variables).data());
    if (errno != 0) throw std::runtime_error(describe_errno("start", command.front()));
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
}

Process::~Process() {
    if (id_ == 0) return;
    signal(SIGKILL);
    ::waitpid(id_, nullptr, 0);
}

std::size_t Process::offer(std::string_view bytes) {
    return static_cast<std::size_t>(std::max<ssize_t>(0, ::write(input_.get(), bytes.data(), bytes.size())));
}

void Process::send(std::string_view bytes) {
    while (!bytes.empty()) {
        std::array<pollfd, 2> watched{{{input_.get(), POLLOUT, 0}, {output_.get(), POLLIN, 0}}};
        if (::poll(watched.data(), watched.size(), patience_ms) <= 0 || (watched[0].revents & POLLERR) != 0) {
            throw std::runtime_error("the process does not take its input");
        }
        if (watched[1].revents != 0) drain(output_, result_.out);
        bytes.remove_prefix(offer(bytes));
    }
}

bool Process::pump(bool reads_output) {
    std::array<pollfd, 2> watched{
        {{reads_output ? output_.get() : -1, POLLIN, 0}, {errors_.get(), POLLIN, 0}}};
    if (watched[0].fd < 0 && watched[1].fd < 0) return false;
    if (::poll(watched.data(), watched.size(), patience_ms) <= 0)
        throw std::runtime_error("the process hangs: " + result_.err);
    if (watched[0].revents != 0) drain(output_, result_.out);
    if (watched[1].revents != 0) drain(errors_, result_.err);
    return true;
}

std::string Process::read_line() {
    while (result_.out.find('\n') == std::string::npos) {
        if (!pump(true)) throw std::runtime_error("the process ended without a line: " + result_.err);
    }
    std::string line = result_.out.substr(0, result_.out.find('\n'));
    result_.out.erase(0, line.size() + 1);
    return line;
}

const std::string& Process::await_error_text(std::string_view text) {
    while (result_.err.find(text) == std::string::npos) {
        if (!pump(false)) throw std::runtime_error("the process ended without saying so: " + result_.err);
    }
    return result_.err;
}

void Process::signal(int number) const {
    if (id_ != 0) ::kill(id_, number);
}

Finished Process::wait() {
    while (pump(true)) continue;
    int status = 0;
    ::waitpid(std::exchange(id_, 0), &status, 0);
    // Negative, so that a crash cannot pass for an exit code.
    result_.exit_code = WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status);
    return result_;
}

}  // namespace weirline::testing
