#pragma once

#include <weirline/detail/port.hpp>
#include <weirline/plan.hpp>

#include <condition_variable>
#include <deque>
#include <mutex>

namespace weirline::detail {

// The items that have left a run and wait for its host to read them.
class OutletQueue final : public Port {
public:
    OutletQueue(std::string name, Buffer buffer) : name_(std::move(name)), capacity_(buffer) {}

    static StagePlan sink_for(const std::shared_ptr<OutletQueue>& queue);

    // Waits. At the end it is empty, or throws the RunError of a run that has failed.
    Value take();
    // Nobody will read any more.
    void abandon();

    void attach() override;
    void resize(Buffer buffer) override;
    void detach(const Report& report) override;

private:
    struct Entry {
        Value item;
        std::size_t bytes = 0;
    };

    Step put(Call& call);

    const std::string name_;
    std::mutex mutex_;
    std::condition_variable has_news_;
    Buffer capacity_;
    std::deque<Entry> entries_;
    std::size_t bytes_ = 0;
    Waker sink_;
    std::optional<Report> ending_;
    bool attached_ = false;
    bool abandoned_ = false;
};

}  // namespace weirline::detail
