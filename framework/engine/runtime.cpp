#include "runtime.hpp"

#include <weirline/options.hpp>

#include <system_error>

namespace weirline {
namespace engine {
namespace {

constexpr std::size_t blocking_threads_kept = 8;
constexpr Duration driver_patience = std::chrono::milliseconds(1);

}  // namespace

Threads::Threads(RuntimeOptions given)
    : options(given),
      blocking(options.blocking_threads, blocking_threads_kept),
      drivers(options.threads > 0 ? options.threads : Arenas::available_threads(), 2),
      drivers_are_stuck_(timers, [this] {
          drivers.relieve();
          if (drivers.has_waiting_jobs())
              drivers_are_stuck_.set(std::chrono::steady_clock::now() + driver_patience);
      }) {}

void Threads::submit_driver(ThreadPool::Job job, Priority priority) {
    try {
        if (drivers.submit(job, priority == Priority::interactive)) return;
    } catch (const std::system_error&) {
        drivers.queue(std::move(job));
    }
    drivers_are_stuck_.set(std::chrono::steady_clock::now() + driver_patience);
}

}  // namespace engine

Runtime::Runtime(RuntimeOptions options) : threads_(std::make_shared<engine::Threads>(options)) {
    if (options.blocking_threads == 0)
        throw std::invalid_argument("a runtime needs at least 1 blocking thread");
}

// It is never destroyed, since a run may outlive main().
const Runtime& Runtime::shared() {
    static const Runtime* const runtime = new Runtime(RuntimeOptions());
    return *runtime;
}

const RuntimeOptions& Runtime::options() const { return threads_->options; }

std::size_t core_count(const RunOptions& options) {
    if (options.threads > 0) return options.threads;
    if (options.runtime && options.runtime->options().threads > 0) return options.runtime->options().threads;
    return engine::Arenas::available_threads();
}

}  // namespace weirline
