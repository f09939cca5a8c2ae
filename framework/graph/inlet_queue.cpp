#include <weirline/detail/inlet_queue.hpp>
#include <weirline/simple_work.hpp>
#include <weirline/suggest.hpp>

// Waking a run may settle items, which takes the queue's lock. So each Waker is moved into a variable
// that is declared before the lock, and fires as that is destroyed.

namespace weirline::detail {

void throw_unless_answered(const Settlement& settlement, bool has_result) {
    if (settlement.error) std::rethrow_exception(as_exception(*settlement.error));
    if (settlement.outcome == ItemOutcome::pending)
        throw StageError("cancelled", "the run ended before the item had finished");
    if (!has_result) throw StageError("no_result", "the item gave no result");
}

class InletQueue::Source final : public StageWork {
public:
    explicit Source(std::shared_ptr<InletQueue> queue) : queue_(std::move(queue)) {}

    std::unique_ptr<Worker> make_worker() override { return std::make_unique<Reader>(*queue_); }
    void settled(const Settlement& settlement) noexcept override { queue_->settle(settlement); }

private:
    class Reader final : public Worker {
    public:
        explicit Reader(InletQueue& queue) : queue_(queue) {}
        Step step(Call& call) override { return queue_.emit_next(call); }
        void abandon() noexcept override { queue_.drain(); }

    private:
        InletQueue& queue_;
    };

    const std::shared_ptr<InletQueue> queue_;
};

StagePlan InletQueue::source_for(const std::shared_ptr<InletQueue>& queue) {
    return {.name = queue->name_,
            .kind = "inlet",
            .role = Role::source,
            .shape = Shape::one_to_many,
            .options = {.buffer = queue->capacity_},
            .make_work = [queue] { return std::make_unique<Source>(queue); },
            .wiring = {.port = queue}};
}

StagePlan InletQueue::responder_for(const std::shared_ptr<InletQueue>& queue, std::size_t source) {
    return {.kind = "respond",
            .role = Role::sink,
            .make_work = stateless_work([queue, source](Call& call) {
                const Origin origin = call.origin();
                if (origin.source != source)
                    throw StageError("misuse", "the item did not come from " + in_quotes(queue->name_));
                queue->respond(origin.item, call.input());
                return Step::done;
            })};
}

bool InletQueue::offer(std::size_t bytes, Duration patience, const std::function<Value()>& take,
                       std::unique_ptr<Claim> claim) {
    Waker source;
    std::unique_lock lock(mutex_);
    const auto is_decided = [&] {
        return closed_ || entries_.empty() ||
               (entries_.size() < capacity_.items && bytes_ + bytes <= capacity_.bytes.count);
    };
    if (patience > Duration()) has_room_.wait_for(lock, std::min(patience, forever), is_decided);
    if (closed_ || !is_decided()) return false;

    entries_.push_back({take(), bytes});
    bytes_ += bytes;
    peaks_.peak = std::max(peaks_.peak, entries_.size());
    peaks_.bytes_peak = std::max(peaks_.bytes_peak, bytes_);
    const std::uint64_t item = accepted_++;
    if (claim) claims_.emplace(item, std::move(claim));
    source = std::move(source_);
    return true;
}

Step InletQueue::emit_next(Call& call) {
    const std::lock_guard lock(mutex_);
    if (entries_.empty()) {
        if (closed_) return Step::done;
        if (!source_) source_ = call.waker();
        return Step::wait;
    }
    Entry& first = entries_.front();
    call.emit_value(std::move(first.item), first.bytes);
    bytes_ -= first.bytes;
    entries_.pop_front();
    // All of them, because the first to wake may have an item that is still too large.
    has_room_.notify_all();
    return Step::more;
}

void InletQueue::respond(std::uint64_t item, Value& result) {
    const std::lock_guard lock(mutex_);
    if (const auto found = claims_.find(item); found != claims_.end()) found->second->keep(result);
}

void InletQueue::settle(const Settlement& settlement) {
    std::unique_lock lock(mutex_);
    const auto claim = claims_.extract(settlement.item);
    lock.unlock();
    if (claim) claim.mapped()->settle(settlement);
}

bool InletQueue::is_closed() const {
    const std::lock_guard lock(mutex_);
    return closed_;
}

void InletQueue::attach() {
    const std::lock_guard lock(mutex_);
    if (std::exchange(attached_, true))
        throw std::invalid_argument("the inlet " + in_quotes(name_) + " serves one run, and has had it");
}

void InletQueue::drain() {
    Waker source;
    const std::lock_guard lock(mutex_);
    closed_ = true;
    source = std::move(source_);
    has_room_.notify_all();
}

void InletQueue::resize(Buffer buffer) {
    const std::lock_guard lock(mutex_);
    capacity_ = buffer;
    has_room_.notify_all();
}

void InletQueue::describe(ItemCounts& items, StageReport& row) const {
    const std::lock_guard lock(mutex_);
    items.read += accepted_ - row.in;
    items.pending += accepted_ - row.in;
    row.buffer = {capacity_.items, peaks_.peak, capacity_.bytes.count, peaks_.bytes_peak};
}

void InletQueue::detach(const Report& /*report*/) {
    drain();
    std::unique_lock lock(mutex_);
    const auto unread = std::exchange(entries_, {});
    const auto claims = std::exchange(claims_, {});
    lock.unlock();
    for (const auto& [item, claim] : claims) claim->settle({item, ItemOutcome::pending});
}

}  // namespace weirline::detail
