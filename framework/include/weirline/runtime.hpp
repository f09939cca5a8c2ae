#pragma once

#include <cstddef>
#include <memory>

namespace weirline {

namespace engine {
struct Threads;
}

struct RuntimeOptions {
    // The threads for each run's CPU work, unless the run has a number of its own. 0 is every core that the
    // process may use.
    std::size_t threads = 0;
    // The most threads for the blocking stages of all its runs. Calls beyond that wait for one.
    std::size_t blocking_threads = 4096;
};

// The threads that runs share. They start when they are needed, and end after a few idle seconds.
// Copies are the same runtime, which lives for as long as a copy or a run has it.
class Runtime {
public:
    // Throws std::invalid_argument if `blocking_threads` is 0.
    explicit Runtime(RuntimeOptions options);
    // That of every run which is given none.
    static const Runtime& shared();

    const RuntimeOptions& options() const;

private:
    friend struct engine::Threads;

    std::shared_ptr<engine::Threads> threads_;
};

}  // namespace weirline
