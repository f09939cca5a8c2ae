#pragma once

#include <weirline/detail/port.hpp>
#include <weirline/plan.hpp>

#include <condition_variable>
#include <deque>
#include <mutex>
#include <unordered_map>

namespace weirline::detail {

// Someone's interest in what becomes of one item.
class Claim {
public:
    virtual ~Claim() = default;
    virtual void keep(Value& result) = 0;
    virtual void settle(const Settlement& settlement) noexcept = 0;
};

void throw_unless_answered(const Settlement& settlement, bool has_result);

// The items that an inlet has accepted and its source has not yet read.
class InletQueue final : public Port {
public:
    InletQueue(std::string name, Buffer buffer) : name_(std::move(name)), capacity_(buffer) {}

    static StagePlan source_for(const std::shared_ptr<InletQueue>& queue);
    // The sink that hands the results of the stage at `source` to their claims.
    static StagePlan responder_for(const std::shared_ptr<InletQueue>& queue, std::size_t source);

    // Waits for room for up to `patience`. `take` is called only if the item is accepted.
    bool offer(std::size_t bytes, Duration patience, const std::function<Value()>& take,
               std::unique_ptr<Claim> claim);
    bool is_closed() const;
    const std::string& name() const { return name_; }

    void attach() override;
    void drain() override;
    void resize(Buffer buffer) override;
    void describe(ItemCounts& items, StageReport& row) const override;
    void detach(const Report& report) override;

private:
    class Source;

    struct Entry {
        Value item;
        std::size_t bytes = 0;
    };

    Step emit_next(Call& call);
    void respond(std::uint64_t item, Value& result);
    void settle(const Settlement& settlement);

    const std::string name_;
    mutable std::mutex mutex_;
    std::condition_variable has_room_;
    Buffer capacity_;
    std::deque<Entry> entries_;
    std::size_t bytes_ = 0;
    BufferReport peaks_;
    std::uint64_t accepted_ = 0;
    std::unordered_map<std::uint64_t, std::unique_ptr<Claim>> claims_;
    Waker source_;
    bool attached_ = false;
    bool closed_ = false;
};

}  // namespace weirline::detail
