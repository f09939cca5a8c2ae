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

// In one write, so that the lines of two processes do not mix. The file is made if it is missing.
void append_durably(const std::string& path, std::string_view bytes);

// Throws a fatal StageError of the kind "io", with describe_errno().
[[noreturn]] void fail_to(std::string_view action, std::string_view path);

inline constexpr std::string_view old_suffix = ".old";

// Renames a file that is not empty to NAME.old, and says whether it did.
bool set_aside(const std::string& path);
// The same for a file that is about to be replaced. Readers find it under its own name until then.
bool keep_as_old(const std::string& path);
// Makes a file's name, or its removal, survive a crash.
void sync_folder_of(const std::string& path);
// Makes the folders above a file, so that they survive a crash.
void make_folders_for(const std::string& path);

// The file that writing to `path` would change, with the folders above it made. Refuses a folder.
std::string prepare_output(std::string path);
// Throws if another run writes the file.
void lock_output(const FileDescriptor& file, const std::string& path);
// Writes all of the bytes. `path` is for the error.
void write_all(const FileDescriptor& file, std::string_view bytes, const std::string& path);
// A file without a name, which goes when it is closed.
FileDescriptor make_temporary_file();
// "folder/.NAME" and then `suffix`. No source reads such a file.
std::string hidden_beside(const std::string& path, std::string_view suffix);

// Holds an output against other runs, whichever files they write it through.
class OutputLock {
public:
    explicit OutputLock(const std::string& output);
    OutputLock(const OutputLock&) = delete;
    ~OutputLock();

private:
    std::string path_;
    FileDescriptor file_;
};

}  // namespace weirline
