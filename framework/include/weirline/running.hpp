#pragma once

#include <weirline/plan.hpp>
#include <weirline/report.hpp>

#include <memory>
#include <stop_token>
#include <string_view>

namespace weirline {

// A run on threads of its own. Any thread may use it, but the run's own bodies must not wait for it.
// The destructor cancels the run and waits for the bodies that are under way. It throws nothing, so call
// wait() or drain() to learn how the run went.
class [[nodiscard]] Running {
public:
    // Throws std::invalid_argument, with every problem of the plan. `cancel` acts as cancel().
    explicit Running(Plan plan, const std::stop_token& cancel = {});
    Running(Running&& other) noexcept;
    Running& operator=(Running&& other) noexcept;
    ~Running();

    // Waits for the end. Throws RunError if the run has failed or has passed its deadline.
    Report wait() const;
    // The same without a thread: it calls `done(Result<Report>)`, whose value() throws that RunError.
    template <class Callback>
    void wait(Callback done) const {
        call_at_end(detail::callback_of<Result<Report>>(std::move(done)), false);
    }
    // Says whether the run has ended.
    [[nodiscard]] bool wait_for(Duration patience) const;
    // Closes the inlets, lets every accepted item finish, and waits as wait() does. Any other source that
    // is not at its end is stopped, and the run then counts as `interrupted` and publishes nothing.
    Report drain() const;
    template <class Callback>
    void drain(Callback done) const {
        call_at_end(detail::callback_of<Result<Report>>(std::move(done)), true);
    }
    // Stops the sources, and gives the items already read `grace` to finish. It does not wait, and the run
    // publishes nothing.
    void stop() const;
    // Stops every call's token, and leaves unfinished items pending. It does not wait.
    void cancel() const;

    // The counts so far. Items under way are pending.
    Report snapshot() const;

    // A lower bound takes hold as calls end and items leave. These throw std::invalid_argument for an
    // unknown stage or a bound of 0, and for the rate of a stage that was built without one.
    void set_concurrency(std::string_view stage, std::size_t calls) const;
    void set_buffer(std::string_view stage, Buffer buffer) const;
    void set_rate(std::string_view stage, Rate rate) const;

private:
    struct State;

    void call_at_end(std::function<void(Result<Report>)> done, bool drains) const;

    std::unique_ptr<State> state_;
};

}  // namespace weirline
