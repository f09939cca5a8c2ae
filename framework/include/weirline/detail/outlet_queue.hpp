#pragma once

#include <weirline/detail/port.hpp>
#include <weirline/plan.hpp>
#include <weirline/result.hpp>

#include <condition_variable>
#include <deque>
#include <mutex>

namespace weirline::detail {

struct PortHold;

// The items that have left a run and wait for its host to read them.
class OutletQueue final : public Port, public std::enable_shared_from_this<OutletQueue> {
public:
    // The reads that may wait without a thread.
    static constexpr std::size_t most_readers = 4096;

    OutletQueue(std::string name, Buffer buffer) : name_(std::move(name)), capacity_(buffer) {}

    static StagePlan sink_for(const std::shared_ptr<OutletQueue>& queue);

    // Waits. At the end it is empty, or throws the RunError of a run that did not come to its end.
    Value take();
    void take(const std::stop_token& stop, std::function<void(Result<Value>)> done);
    // Nobody will read any more.
    void abandon();

    void attach(std::shared_ptr<RunLink> run) override;
    void resize(Buffer buffer) override;
    bool lacks_reader() const override;
    void detach(const Report& report) override;

private:
    struct Entry {
        Value item;
        std::size_t bytes = 0;
    };

    struct Reader {
        explicit Reader(std::function<void(Result<Value>)> callback) : done(std::move(callback)) {}

        std::function<void(Result<Value>)> done;
        std::optional<std::stop_callback<std::function<void()>>> on_stop{};
    };

    Step put(Call& call);
    static void tell(const std::shared_ptr<Reader>& reader, Result<Value> outcome, PortHold& hold);
    Result<Value> take_first(PortHold& hold);
    void serve_readers(PortHold& hold);

    const std::string name_;
    std::mutex mutex_;
    std::condition_variable has_news_;
    std::shared_ptr<RunLink> run_;
    Buffer capacity_;
    std::deque<Entry> entries_;
    std::deque<std::shared_ptr<Reader>> readers_;
    std::size_t bytes_ = 0;
    Waker sink_;
    std::optional<Report> ending_;
    std::atomic<bool> has_had_reader_{false};
};

}  // namespace weirline::detail
