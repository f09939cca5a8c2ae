#pragma once

#include <weirline/plan.hpp>
#include <weirline/report.hpp>

#include <memory>
#include <stop_token>
#include <string_view>

namespace weirline {

// One run of a plan. One thread calls drive(); any thread may call the rest, stage bodies included.
class Run {
public:
    // Throws std::invalid_argument, with every problem of the plan.
    explicit Run(Plan plan);
    Run(const Run&) = delete;
    Run& operator=(const Run&) = delete;
    ~Run();

    // Runs to the end, with the calling thread as one of the workers. `cancel` acts as cancel().
    // A failed run is reported, not thrown. Call it once. In a body of another run, it ends when that run is
    // cancelled, and then throws a StageError.
    [[nodiscard]] Report drive(const std::stop_token& cancel = {});

    // In place of drive(): runs on the runtime's threads, one of which calls `on_end` last of all. The
    // destructor then waits for that, so cancel() first.
    void start(std::function<void(Report)> on_end);

    // Stops the sources, and gives the items already read `grace` to finish. Nothing is published.
    void stop();
    // Closes the inlets and stops the other sources, with no limit on the time for the rest.
    void drain();
    // Stops every call's token, and leaves unfinished items pending.
    void cancel();

    // As those of Running.
    void set_concurrency(std::string_view stage, std::size_t calls);
    void set_buffer(std::string_view stage, Buffer buffer);
    void set_rate(std::string_view stage, Rate rate);

    // The counts so far. Items under way are pending.
    Report snapshot() const;

private:
    class Driver;
    std::unique_ptr<Driver> driver_;
};

// Whether the run has failed, has passed its deadline or has spent a quota.
bool has_failed(const Report& report);
// Throws RunError if so.
void throw_if_failed(const Report& report);
// A RunError as the error of a Result.
Error error_of(const Report& report);

}  // namespace weirline
