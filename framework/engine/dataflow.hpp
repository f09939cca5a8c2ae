#pragma once

#include "stage_runner.hpp"

namespace weirline::engine {

// One run's stages, and what concerns them all: starting, stopping, and a run in which nothing moves.
// It is on no item's way. Any thread may call, under no lock.
class Dataflow final : public RunContext {
public:
    // Holds every stage's lock.
    class Freeze {
    public:
        explicit Freeze(const Dataflow& flow);
        Freeze(const Freeze&) = delete;
        ~Freeze();

    private:
        const Dataflow& flow_;
    };

    explicit Dataflow(Plan& plan);
    ~Dataflow() { shut_down(); }

    // Starts the clocks.
    void begin();
    // Once every stage's work is open.
    void start();
    // No call from outside has any effect afterwards.
    void shut_down();

    void stop();
    void drain();
    void cancel();
    void fail(Error error) override;
    void close() override;
    void end_items() override;
    void stop_for_quota(const Stage& stage, std::string limit) override;

    // For bodies that wait for the run itself.
    void count_waiting_body(int change) { waiting_bodies_ += change; }
    bool is_deadlocked() const;
    // For a run whose caller stays in it: fails it if it waits for an outlet that nobody has begun to read.
    void demand_readers();

    TimePoint began() const { return began_; }
    // These need a Freeze. `pending` is what has been read and has not ended otherwise.
    ItemCounts counts() const;
    bool is_finished() const { return runners.back()->is_finished(); }
    // Empty, unless an engine bug has left something taken after the last stage finished.
    std::string describe_leaks() const;

private:
    void serve(std::size_t stage, TimePoint real_now) override { runners[stage]->serve(real_now); }
    bool on_idle() override;
    bool on_watch() override;
    void on_refused_thread(std::size_t stage, const std::string& why) override;

    std::function<void()> find_way_on();
    std::function<void()> give_up(Error error);
    Error stall_error() const;
    void catch_up();
    void cancel_stages(const std::function<bool(const Stage&)>& which);
    void cancel_all();

    std::atomic<TimePoint> began_{TimePoint::max()};
    std::atomic<int> waiting_bodies_{0};
    Alarm ending_alarm_;
};

}  // namespace weirline::engine
