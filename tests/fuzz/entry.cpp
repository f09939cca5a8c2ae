#include "targets.hpp"

#include <unistd.h>

#include <cstdint>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <map>

namespace weirline::fuzz {
namespace {

using Target = bool (*)(std::string_view);

Target chosen_target() {
    const std::map<std::string_view, Target> targets{
        {"chunk", chunk},   {"failures", failures}, {"html", html}, {"loader", loader},
        {"office", office}, {"units", units},       {"warc", warc}, {"template", templates}};
    const char* name = std::getenv("WEIRLINE_FUZZ");
    const auto found = targets.find(name == nullptr ? "" : name);
    require(found != targets.end(), "WEIRLINE_FUZZ names a folder of tests/fuzz/seeds");
    return found->second;
}

class Scratch {
public:
    Scratch() {
        require(::mkdtemp(folder_.data()) != nullptr, "a scratch folder can be made", folder_);
        std::filesystem::current_path(folder_);
        // So that ${NAME} shows nothing of the user's, and programs are sought only here.
        ::clearenv();
        ::setenv("PATH", ".", 1);
    }
    Scratch(const Scratch&) = delete;
    ~Scratch() {
        std::error_code ignored;
        std::filesystem::remove_all(folder_, ignored);
    }

private:
    std::string folder_ = absolute(std::filesystem::temp_directory_path()) / "weirline-fuzz-XXXXXX";
};

}  // namespace

bool run_target(std::string_view input) {
    static const Target target = chosen_target();
    static const Scratch scratch;
    return target(input);
}

void require(bool holds, std::string_view promise, std::string_view evidence) {
    if (holds) return;
    std::cerr << "Not true: " << promise << '\n' << evidence << '\n';
    std::abort();
}

void write_file(const std::string& path, std::string_view bytes) {
    // Truncating a file makes some file systems write it to the disk.
    ::unlink(path.c_str());
    std::ofstream file(path, std::ios::binary);
    require(static_cast<bool>(file << bytes << std::flush), "a scratch file can be written", path);
}

}  // namespace weirline::fuzz

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* bytes, std::size_t size) {
    weirline::fuzz::run_target({reinterpret_cast<const char*>(bytes), size});
    return 0;
}
