#pragma once

#include <cstdint>
#include <string>

namespace weirline {

// What is empty chooses any.
struct FailureChoice {
    std::string stage{};
    std::string kind{};
};

struct Dismissal {
    std::uint64_t dismissed = 0;
    std::uint64_t standing = 0;
    std::string path{};  // Where they went.
};

}  // namespace weirline
