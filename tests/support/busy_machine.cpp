// A library to preload, which takes the processor from a thread now and then, as a busy machine does.
//
// The engine reads the clock between its steps and its locks, so a pause there opens the gaps in which races
// hide. It lasts long enough for the watchdog to step in.

#include <dlfcn.h>
#include <unistd.h>

#include <chrono>
#include <ctime>
#include <random>
#include <thread>

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
extern "C" int clock_gettime(clockid_t clock, timespec* time) noexcept {
    static const auto next = reinterpret_cast<decltype(&clock_gettime)>(::dlsym(RTLD_NEXT, "clock_gettime"));
    thread_local std::minstd_rand random(static_cast<unsigned>(::gettid()));
    thread_local std::size_t readings = 0;
    // More often at first, or a short run would seldom meet one.
    if (random() % (++readings < 200 ? 10 : 150) == 0)
        std::this_thread::sleep_for(std::chrono::microseconds(random() % 8000));
    return next(clock, time);
}
