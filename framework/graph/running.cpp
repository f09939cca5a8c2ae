#include <weirline/detail/run.hpp>
#include <weirline/running.hpp>

#include <future>

namespace weirline {

struct Running::State {
    State(Plan plan, const std::stop_token& cancel)
        : run(std::move(plan)), on_cancel(cancel, [this] { run.cancel(); }) {
        run.start([this](Report report) { end(std::move(report)); });
    }
    ~State() {
        run.cancel();
        ending.wait();
    }

    static void tell(std::function<void(Result<Report>)> done, const Report& report) {
        detail::run_callback([done = std::move(done), outcome = has_failed(report)
                                                                    ? Result<Report>(error_of(report))
                                                                    : report] { done(outcome); });
    }

    // A callback may destroy the Running, so they come last.
    void end(Report report) {
        std::unique_lock lock(mutex);
        auto callbacks = std::move(waiting);
        ended.set_value(report);
        lock.unlock();
        for (auto& done : callbacks) tell(std::move(done), report);
    }

    std::mutex mutex;
    std::vector<std::function<void(Result<Report>)>> waiting;
    std::promise<Report> ended;
    const std::shared_future<Report> ending = ended.get_future();
    Run run;
    const std::stop_callback<std::function<void()>> on_cancel;
};

Running::Running(Plan plan, const std::stop_token& cancel)
    : state_(std::make_unique<State>(std::move(plan), cancel)) {}
Running::Running(Running&& other) noexcept = default;
Running& Running::operator=(Running&& other) noexcept = default;
Running::~Running() = default;

Report Running::wait() const {
    const Report& report = state_->ending.get();
    throw_if_failed(report);
    return report;
}

bool Running::wait_for(Duration patience) const {
    return state_->ending.wait_for(std::min(patience, forever)) == std::future_status::ready;
}

Report Running::drain() const {
    state_->run.drain();
    return wait();
}

void Running::call_at_end(std::function<void(Result<Report>)> done, bool drains) const {
    if (drains) state_->run.drain();
    std::unique_lock lock(state_->mutex);
    if (!wait_for({})) return state_->waiting.push_back(std::move(done));
    lock.unlock();
    State::tell(std::move(done), state_->ending.get());
}

void Running::stop() const { state_->run.stop(); }

void Running::cancel() const { state_->run.cancel(); }

Report Running::snapshot() const { return wait_for({}) ? state_->ending.get() : state_->run.snapshot(); }

void Running::set_concurrency(std::string_view stage, std::size_t calls) const {
    state_->run.set_concurrency(stage, calls);
}

void Running::set_buffer(std::string_view stage, Buffer buffer) const {
    state_->run.set_buffer(stage, buffer);
}

void Running::set_rate(std::string_view stage, Rate rate) const { state_->run.set_rate(stage, rate); }

}  // namespace weirline
