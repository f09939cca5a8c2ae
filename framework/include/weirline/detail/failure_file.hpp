#pragma once

#include <weirline/plan.hpp>
#include <weirline/secrets.hpp>

#include <memory>
#include <string>

namespace weirline {

// The folder beside a failure file that holds its records' bodies.
std::string failure_bodies_folder(const std::string& path);

// Tells apart the runs without a state that share a failure file, as those of one file with two --set do.
struct Job {
    bool operator==(const Job&) const = default;

    // Lists of paths, from the failure file's folder.
    std::string inputs{};  // Empty if the outputs start anew in each run.
    std::string outputs{};
};

}  // namespace weirline
