#pragma once

#include <weirline/files.hpp>

#include <stop_token>
#include <string>
#include <string_view>

namespace weirline {

// A file that appears whole or not at all: it is written beside its name, and renamed by publish().
// Standard output ("-"), a pipe or a device is written directly. Errors are fatal StageErrors.
class OutputFile {
public:
    static constexpr std::string_view unfinished_suffix = ".unfinished";

    // `cancelled` ends a wait for a pipe's reader.
    OutputFile(const std::string& path, std::stop_token cancelled);

    static bool is_direct(const std::string& path);
    bool is_direct() const { return unfinished_path_.empty(); }

    // Returns false once a pipe's reader has gone. A cancelled wait for that reader drops the rest.
    [[nodiscard]] bool write(std::string_view bytes);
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
