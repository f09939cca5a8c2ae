#pragma once

#include <weirline/options.hpp>
#include <weirline/report.hpp>

#include <atomic>

namespace weirline::detail {

// What a port may ask of its run. Any thread may call, under no lock, and also after the run has ended.
class RunLink {
public:
    virtual ~RunLink() = default;

    virtual TimePoint now() const = 0;
    // The port's `held_bytes` or `due` has changed.
    virtual void refresh() = 0;
    // A Request has been cancelled.
    virtual void drop_cancelled() = 0;
    // Whether any sink but an abandoned outlet is left.
    virtual bool has_live_sink() const = 0;

    // The stage whose body this thread is running. Empty unless it is one of this run's.
    virtual std::string calling_stage() const = 0;
    // Such a body begins (+1) or ends (-1) a wait for the run itself.
    virtual void count_waiting_body(int change) = 0;
    // Whether nothing can move until one of those bodies returns.
    virtual bool is_deadlocked() const = 0;
};

// Where a run meets its host's threads: an inlet or an outlet. It serves one run, which never calls it
// under a stage's lock.
class Port {
public:
    virtual ~Port() = default;

    // Throws std::invalid_argument if it has had a run before.
    virtual void attach(std::shared_ptr<RunLink> run) = 0;
    // An inlet takes no more items.
    virtual void drain() {}
    virtual void resize(Buffer buffer) = 0;
    // `due` has come.
    virtual void ring(TimePoint /*now*/) {}
    // Whether a caller will be told of this item's failure.
    virtual bool answers(std::uint64_t /*item*/) const { return false; }
    // Whether it is an outlet that nobody has begun to read.
    virtual bool lacks_reader() const { return false; }
    // Adds what it holds to a report.
    virtual void describe(ItemCounts& /*items*/, StageReport& /*row*/) const {}
    // The run has ended, or will never begin.
    virtual void detach(const Report& report) = 0;

    // No run will come, so whoever waits is told why. It does nothing to a port that has had one.
    void refuse(const std::string& why);

    // The run reads these.
    std::atomic<std::size_t> held_bytes{0};  // For the memory budget.
    std::atomic<TimePoint> due{TimePoint::max()};
    std::atomic<bool> is_abandoned{false};

protected:
    // For attach().
    void note_attached(const std::string& what);

private:
    std::atomic<bool> is_attached_{false};
};

// Keeps a port, and refuses it when the last plan that could run it has gone.
std::shared_ptr<const void> refuse_when_dropped(std::shared_ptr<Port> port);

}  // namespace weirline::detail
