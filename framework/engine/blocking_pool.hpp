#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

namespace weirline::engine {

struct Stage;

// The threads of a run's blocking stages. It grows as calls need it to, so the caps bound it.
class BlockingPool {
public:
    explicit BlockingPool(std::function<void(Stage&)> serve) : serve_(std::move(serve)) {}
    ~BlockingPool() { join(); }

    // Throws std::system_error when the system has no more threads to give.
    void grow_to(std::size_t threads);
    void submit(Stage& stage);
    void join();

private:
    void work();

    std::function<void(Stage&)> serve_;
    std::mutex mutex_;
    std::condition_variable changed_;
    std::deque<Stage*> queue_;
    std::vector<std::thread> threads_;
    bool closing_ = false;
};

}  // namespace weirline::engine
