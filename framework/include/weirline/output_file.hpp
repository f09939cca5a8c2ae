#pragma once

#include <stop_token>
#include <string>
#include <string_view>
#include <utility>

namespace weirline {

class FileDescriptor {
public:
    FileDescriptor() = default;
    explicit FileDescriptor(int descriptor) : descriptor_(descriptor) {}
    FileDescriptor(FileDescriptor&& other) noexcept : descriptor_(std::exchange(other.descriptor_, -1)) {}
    FileDescriptor& operator=(FileDescriptor&& other) noexcept {
        std::swap(descriptor_, other.descriptor_);
        return *this;
    }
    ~FileDescriptor();

    int get() const { return descriptor_; }
    explicit operator bool() const { return descriptor_ >= 0; }

private:
    int descriptor_ = -1;
};

// While it lives, a write to a closed pipe on this thread gives EPIPE, and the host gets no SIGPIPE.
class BrokenPipeShield {
public:
    BrokenPipeShield();
    BrokenPipeShield(const BrokenPipeShield&) = delete;
    ~BrokenPipeShield();

private:
    bool was_blocked_ = false;
};

// Waits until poll() reports `events`. Returns false if `stop` came first.
bool wait_for_descriptor(int descriptor, short events, const std::stop_token& stop);

// "cannot <action> <path>: <what errno says>"
std::string describe_errno(std::string_view action, std::string_view path);

// For a regular file. Throws a StageError of the kind "io".
std::string read_whole_file(const std::string& path);

// A file that appears whole or not at all: it is written beside its name, and renamed by publish().
// Standard output ("-"), a pipe or a device is written directly. Errors are fatal StageErrors.
class OutputFile {
public:
    static constexpr std::string_view unfinished_suffix = ".unfinished";

    // `cancelled` ends a wait for a pipe's reader.
    OutputFile(const std::string& path, std::stop_token cancelled);

    static bool is_direct(const std::string& path);
    bool is_direct() const { return unfinished_path_.empty(); }

    // Returns false once a pipe's reader has gone.
    bool write(std::string_view bytes);
    // Makes what was written durable.
    void finish();
    void publish();
    // Returns the path of the unfinished file, or nothing if there is none. An empty one is removed.
    std::string withhold();

private:
    void open_directly();
    void open_beside();

    std::string path_;
    std::string unfinished_path_;
    std::stop_token cancelled_;
    FileDescriptor file_;
    bool may_block_ = false;
    bool written_ = false;
    bool published_ = false;
};

}  // namespace weirline
