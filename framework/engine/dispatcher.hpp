#pragma once

#include "ring.hpp"
#include "runtime.hpp"
#include "stage.hpp"

#include <span>

namespace weirline::engine {

// Carries wake-ups to the stages, and knows when a run has none left. It never decides whom to wake.
//
// A wake-up is a message on the flow graph, and a woken stage's node serves that stage. A blocking stage's
// node passes it to the runtime's blocking pool. A run has a driver whenever its nodes have work: the caller
// of Run::drive(), or else a borrowed thread.
//
// Waking a TBB worker costs more than a short burst of work does. So after a quiet time the driver serves the
// nodes by itself, and the graph takes over once the burst has lasted.
class Dispatcher {
public:
    class Client {
    public:
        // `now` is by the real clock.
        virtual void serve(std::size_t stage, TimePoint now) = 0;
        // No wake-up was left a moment ago. Returns true if it has called take_activity(), which is given
        // back.
        virtual bool on_idle() = 0;
        // Soon after watch(). Returns whether to call again.
        virtual bool on_watch() = 0;
        virtual void on_refused_thread(std::size_t stage, const std::string& why) = 0;

    protected:
        ~Client() = default;
    };

    struct Wake {
        std::size_t from = 0;
        std::size_t to = 0;
        bool may_wait = false;  // For a further one, or for the next look of the watchdog.
    };

    // The run is not idle while one lives. Destroy it under no lock.
    class [[nodiscard]] Activity {
    public:
        explicit Activity(Dispatcher& dispatcher) : dispatcher_(dispatcher) { dispatcher_.take_activity(); }
        Activity(const Activity&) = delete;
        ~Activity() { dispatcher_.end_activity(); }

    private:
        Dispatcher& dispatcher_;
    };

    // It starts with one activity, and with the thread that will call drive() first as its driver.
    Dispatcher(const Stages& stages, std::size_t cores, Threads& threads, Client& client);
    ~Dispatcher() { shut_down(); }

    // Any thread may call these, under any lock.
    // The first wake-up is served first.
    void send(std::span<const Wake> wakes);
    void notify(std::size_t stage) { send(Wake{stage, stage}); }
    void watch();
    void take_activity() { ++activities_; }
    bool is_idle() const;
    bool is_dozing(std::size_t stage) const { return nodes_[stage].state == State::dozing; }
    // Whether a blocking stage should let its thread go after a turn.
    bool is_short_of_threads() const { return threads_.blocking.has_waiting_jobs(); }

    void end_activity();
    // From a stage that is being served. `is_slow` says that the turn is likely to outlast a burst.
    void run_turn(const std::function<void()>& turn, bool is_slow);

    // `call` asks for drive() to be called again. It runs under a lock.
    void set_driver(std::function<void()> call) { call_driver_ = std::move(call); }
    // Serves until no node has anything to do. Says whether finish() has been called.
    bool drive();
    void finish();
    // Waits until no other thread is at work for the run.
    void shut_down();

    Priority priority() const { return priority_; }

private:
    enum class State : std::uint8_t { asleep, being_woken, dozing, woken, submitted };

    struct alignas(64) Node {
        std::atomic<State> state{State::asleep};
        bool is_blocking = false;
        bool is_prompt = false;  // It goes before the run's bulk stages.
    };

    struct Queued {
        std::size_t stage = 0;
        bool starts_slice = false;
    };

    struct Visit;

    void send(const Wake& wake);
    void deliver(const Wake& wake);
    void submit(std::size_t stage);
    void serve(std::size_t stage, State expected, bool is_on_graph, TimePoint now);
    void share_out_if_due();
    void move_to_graph();
    void look();

    const Stages& stages_;
    const std::size_t cores_;
    Threads& threads_;
    Client& client_;
    std::vector<Node> nodes_;
    Priority priority_ = Priority::bulk;
    std::atomic<bool> is_watched_{false};
    std::atomic<bool> has_used_pool_{false};
    alignas(64) std::atomic<std::size_t> activities_{1};  // Wake-ups, stages being served, and Activities.
    std::atomic<std::size_t> prompt_waiting_{0};

    // For wake-ups from outside the graph, and for those before it has taken over.
    alignas(64) std::mutex mutex_;
    Ring<Queued> queue_;
    std::function<void()> call_driver_;
    bool has_driver_ = true;
    bool is_on_graph_ = false;
    bool has_outside_signal_ = false;
    bool is_in_slow_turn_ = false;
    bool is_finished_ = false;
    TimePoint burst_began_ = TimePoint::max();
    std::string thread_refusal_;
    std::unique_ptr<FlowGraph> graph_;
    Alarm watchdog_;
};

}  // namespace weirline::engine
