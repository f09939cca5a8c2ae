// Stands in for libFuzzer's main: runs the target on each file of a folder.

#include "targets.hpp"

#include <weirline/output_file.hpp>

#include <filesystem>
#include <iostream>

int main(int count, char** arguments) {
    using namespace weirline;
    fuzz::require(count == 2, "the one argument is a folder of inputs");
    for (const auto& seed : std::filesystem::directory_iterator(std::filesystem::absolute(arguments[1]))) {
        std::cerr << seed.path().string() << '\n';
        // A seed that the parser has come to refuse would lead the fuzzer nowhere.
        const bool is_bad = seed.path().filename().string().starts_with("bad-");
        fuzz::require(fuzz::run_target(read_whole_file(seed.path())) != is_bad,
                      "a seed is refused if, and only if, its name starts with bad-");
    }
}
