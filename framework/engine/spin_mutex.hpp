#pragma once

#include <mutex>

namespace weirline::engine {

// For a lock that is held for about a microsecond, which is far less than going to sleep costs.
class SpinMutex {
public:
    void lock() {
        constexpr int tries = 64;
        for (int attempt = 0; attempt < tries; ++attempt) {
            if (mutex_.try_lock()) return;
            for (int pause = 0; pause < 4; ++pause) relax();
        }
        mutex_.lock();
    }
    void unlock() { mutex_.unlock(); }

private:
    static void relax() {
#if defined(__x86_64__)
        __builtin_ia32_pause();
#elif defined(__aarch64__)
        asm volatile("yield");
#endif
    }

    std::mutex mutex_;
};

}  // namespace weirline::engine
