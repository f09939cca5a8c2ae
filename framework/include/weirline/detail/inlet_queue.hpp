#pragma once

#include <weirline/detail/port.hpp>
#include <weirline/plan.hpp>
#include <weirline/request.hpp>

#include <condition_variable>
#include <deque>
#include <map>
#include <mutex>
#include <unordered_map>

namespace weirline::detail {

struct PortHold;

// Someone's interest in one item: in its result, or only in its being accepted.
class Claim {
public:
    virtual ~Claim() = default;
    virtual bool wants_result() const = 0;
    virtual void keep(Value& /*result*/) {}
    // Called once, under no lock. Without an error, the item was accepted or has finished.
    virtual void finish(std::optional<Error> error) noexcept = 0;

private:
    friend class InletQueue;
    using Deadlines = std::multimap<TimePoint, std::shared_ptr<Claim>>;

    std::shared_ptr<Request> request_;
    std::optional<Duration> timeout_;
    std::optional<Deadlines::iterator> deadline_;
    std::optional<std::stop_callback<std::function<void()>>> on_stop_;
    bool is_finished_ = false;
};

// The items that an inlet has accepted and its source has not yet read, and the callers who wait for them.
class InletQueue final : public Port, public std::enable_shared_from_this<InletQueue> {
public:
    // The items that may wait for room without a thread.
    static constexpr std::size_t most_waiting = 4096;

    InletQueue(std::string name, Buffer buffer) : name_(std::move(name)), capacity_(buffer) {}

    static StagePlan source_for(const std::shared_ptr<InletQueue>& queue);
    // The sink that hands the results of the stage at `source` to their claims.
    static StagePlan responder_for(const std::shared_ptr<InletQueue>& queue, std::size_t source);

    // Waits for room for up to `patience`. `take` is called only if the item is accepted. Throws a StageError
    // if the caller is a body for which the room would have to wait.
    bool offer(std::size_t bytes, Duration patience, const std::function<Value()>& take,
               std::shared_ptr<Claim> claim);
    // Never blocks, and tells the claim of a refusal.
    void post(Value item, std::size_t bytes, RequestOptions options, const std::shared_ptr<Claim>& claim,
              bool may_wait);
    bool is_closed() const;
    const std::string& name() const { return name_; }

    void attach(std::shared_ptr<RunLink> run) override;
    void drain() override;
    void resize(Buffer buffer) override;
    void ring(TimePoint now) override;
    bool answers(std::uint64_t item) const override;
    void describe(ItemCounts& items, StageReport& row) const override;
    void detach(const Report& report) override;

private:
    class Source;

    struct Entry {
        Value item;
        std::size_t bytes = 0;
        std::shared_ptr<Claim> claim{};
        std::shared_ptr<Request> request{};
    };

    std::size_t size() const { return urgent_.size() + bulk_.size(); }
    bool has_room(std::size_t bytes) const;
    void wait_as_body(PortHold& hold, const std::string& stage, std::size_t bytes);
    void accept(Entry entry, PortHold& hold);
    void accept_waiting(PortHold& hold);
    void start_clock(const std::shared_ptr<Claim>& claim);
    void finish(const std::shared_ptr<Claim>& claim, std::optional<Error> error, PortHold& hold);
    void cancel(const std::shared_ptr<Claim>& claim, Error error, PortHold& hold);
    Step emit_next(Call& call);
    void respond(std::uint64_t item, Value& result);
    void settle(const Settlement& settlement);

    const std::string name_;
    mutable std::mutex mutex_;
    std::condition_variable has_room_;
    std::shared_ptr<RunLink> run_;
    Buffer capacity_;
    std::deque<Entry> urgent_;
    std::deque<Entry> bulk_;
    std::deque<Entry> waiting_;
    std::size_t bulk_passed_over_ = 0;
    std::size_t bytes_ = 0;
    BufferReport peaks_;
    std::uint64_t accepted_ = 0;
    std::uint64_t emitted_ = 0;
    std::unordered_map<std::uint64_t, std::shared_ptr<Claim>> claims_;  // Of the items in the run.
    Claim::Deadlines deadlines_;
    Waker source_;
    bool closed_ = false;
};

}  // namespace weirline::detail
