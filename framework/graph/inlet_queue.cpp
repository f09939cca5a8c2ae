#include "port_hold.hpp"

#include <weirline/detail/inlet_queue.hpp>
#include <weirline/simple_work.hpp>
#include <weirline/suggest.hpp>

namespace weirline::detail {
namespace {

constexpr Duration deadlock_look_interval = std::chrono::milliseconds(20);

Error run_ended() { return {"cancelled", "the run ended before the item had finished"}; }
Error stopped_by_caller() { return {"cancelled", "the request was cancelled"}; }
Error closed_error(const std::string& name) {
    return {"closed", "the inlet " + in_quotes(name) + " is closed"};
}

}  // namespace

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
    return {
        .name = queue->name_,
        .kind = "inlet",
        .role = Role::source,
        .shape = Shape::one_to_many,
        .options = {.buffer = queue->capacity_},
        .make_work = [queue, guard = refuse_when_dropped(queue)] { return std::make_unique<Source>(queue); },
        .wiring = {.port = queue}};
}

StagePlan InletQueue::responder_for(const std::shared_ptr<InletQueue>& queue, std::size_t source) {
    return {.kind = "respond",
            .role = Role::sink,
            .make_work = stateless_work([queue, source](Call& call) {
                const Origin origin = call.origin();
                if (origin.source != source || origin.provenance.is_joined)
                    throw StageError("misuse",
                                     "the item did not come from one item of " + in_quotes(queue->name_));
                queue->respond(origin.item, call.input());
                return Step::done;
            }),
            .wiring = {.answers_requests = true}};
}

bool InletQueue::has_room(std::size_t bytes) const {
    return size() == 0 || (size() < capacity_.items && bytes_ + bytes <= capacity_.bytes.count);
}

bool InletQueue::offer(std::size_t bytes, Duration patience, const std::function<Value()>& take,
                       std::shared_ptr<Claim> claim) {
    PortHold hold(mutex_, run_);
    const auto is_decided = [&] { return closed_ || has_room(bytes); };
    if (patience > Duration() && !is_decided()) {
        const std::string stage = run_ && patience >= forever ? run_->calling_stage() : "";
        if (!stage.empty()) wait_as_body(hold, stage, bytes);
        has_room_.wait_for(hold.lock, std::min(patience, forever), is_decided);
    }
    if (closed_ || !has_room(bytes)) return false;
    accept({take(), bytes, std::move(claim)}, hold);
    return true;
}

// Another body that waits may be about to go on, so the run has to look stuck twice with nothing in between.
void InletQueue::wait_as_body(PortHold& hold, const std::string& stage, std::size_t bytes) {
    run_->count_waiting_body(1);
    int stuck_looks = 0;
    for (std::uint64_t seen = emitted_; stuck_looks < 2;) {
        if (has_room_.wait_for(hold.lock, deadlock_look_interval, [&] { return closed_ || has_room(bytes); }))
            break;
        hold.lock.unlock();
        const bool is_stuck = run_->is_deadlocked();
        hold.lock.lock();
        stuck_looks = std::exchange(seen, emitted_) == emitted_ && is_stuck ? stuck_looks + 1 : 0;
    }
    run_->count_waiting_body(-1);
    if (stuck_looks < 2) return;
    throw StageError(
        "deadlock",
        in_quotes(stage) + " waits for room in the inlet " + in_quotes(name_) +
            ", and the inlet waits for that stage; give the inlet a larger buffer, or use try_push");
}

void InletQueue::post(Value item, std::size_t bytes, RequestOptions options,
                      const std::shared_ptr<Claim>& claim, bool may_wait) {
    std::shared_ptr<Request> request;
    const bool may_end_early = options.stop.stop_possible() || options.timeout;
    if (options.priority == Priority::interactive || options.context.has_value() ||
        (may_end_early && claim->wants_result())) {
        request = std::make_shared<Request>();
        request->is_urgent = options.priority == Priority::interactive;
        request->context = std::move(options.context);
    }
    claim->request_ = request;
    claim->timeout_ = options.timeout;
    if (options.stop.stop_possible()) {
        claim->on_stop_.emplace(options.stop,
                                [weak_queue = weak_from_this(), weak_claim = std::weak_ptr(claim)] {
                                    const std::shared_ptr<InletQueue> queue = weak_queue.lock();
                                    const std::shared_ptr<Claim> stopped = weak_claim.lock();
                                    if (!queue || !stopped) return;
                                    PortHold hold(queue->mutex_, queue->run_);
                                    queue->cancel(stopped, stopped_by_caller(), hold);
                                });
    }

    Entry entry{std::move(item), bytes, claim, std::move(request)};
    PortHold hold(mutex_, run_);
    if (claim->is_finished_) return;
    if (closed_) return finish(claim, closed_error(name_), hold);
    const bool is_accepted = waiting_.empty() && has_room(bytes);
    if (!is_accepted && (!may_wait || waiting_.size() >= most_waiting))
        return finish(claim,
                      Error{"overloaded", "the inlet " + in_quotes(name_) + " is full", Severity::transient},
                      hold);
    start_clock(claim);
    hold.refreshes = claim->deadline_ == deadlines_.begin();
    is_accepted ? accept(std::move(entry), hold) : waiting_.push_back(std::move(entry));
}

// The run has the clock, so a timeout that was given before it counts from its start.
void InletQueue::start_clock(const std::shared_ptr<Claim>& claim) {
    if (!claim || !claim->timeout_ || !run_) return;
    claim->deadline_ = deadlines_.emplace(run_->now() + std::min(*claim->timeout_, forever), claim);
    due = deadlines_.begin()->first;
}

void InletQueue::accept(Entry entry, PortHold& hold) {
    if (entry.claim && !entry.claim->wants_result())
        finish(std::exchange(entry.claim, nullptr), std::nullopt, hold);
    bytes_ += entry.bytes;
    (entry.request && entry.request->is_urgent ? urgent_ : bulk_).push_back(std::move(entry));
    peaks_.peak = std::max(peaks_.peak, size());
    peaks_.bytes_peak = std::max(peaks_.bytes_peak, bytes_);
    ++accepted_;
    if (source_) hold.waker = std::move(source_);
}

void InletQueue::accept_waiting(PortHold& hold) {
    for (; !waiting_.empty() && has_room(waiting_.front().bytes); waiting_.pop_front())
        accept(std::move(waiting_.front()), hold);
    // All of them, because the first to wake may have an item that is still too large.
    has_room_.notify_all();
}

void InletQueue::finish(const std::shared_ptr<Claim>& claim, std::optional<Error> error, PortHold& hold) {
    if (!claim || std::exchange(claim->is_finished_, true)) return;
    hold.callbacks.emplace_back(
        [claim, error = std::move(error)]() mutable { claim->finish(std::move(error)); });
    if (!claim->deadline_) return;
    deadlines_.erase(*std::exchange(claim->deadline_, std::nullopt));
    const TimePoint next = deadlines_.empty() ? TimePoint::max() : deadlines_.begin()->first;
    hold.refreshes = due.exchange(next) != next || hold.refreshes;
}

void InletQueue::cancel(const std::shared_ptr<Claim>& claim, Error error, PortHold& hold) {
    if (claim->is_finished_) return;
    finish(claim, std::move(error), hold);
    for (std::deque<Entry>* entries : {&waiting_, &urgent_, &bulk_}) {
        const auto found = std::ranges::find(*entries, claim, &Entry::claim);
        if (found == entries->end()) continue;
        if (entries != &waiting_) bytes_ -= found->bytes;
        hold.discarded.push_back(std::move(found->item));
        entries->erase(found);
        return accept_waiting(hold);
    }
    if (!claim->request_) return;
    claim->request_->is_cancelled = true;
    hold.drops_cancelled = true;
}

void InletQueue::ring(TimePoint now) {
    PortHold hold(mutex_, run_);
    while (!deadlines_.empty() && deadlines_.begin()->first <= now) {
        const std::shared_ptr<Claim> claim = deadlines_.begin()->second;
        const std::string timeout = to_string(claim->timeout_.value_or(Duration()));
        cancel(claim,
               {"timeout", "no result within the request's timeout of " + timeout, Severity::transient},
               hold);
    }
}

Step InletQueue::emit_next(Call& call) {
    PortHold hold(mutex_, run_);
    if (size() == 0) {
        if (closed_) return Step::done;
        if (!source_) source_ = call.waker();
        return Step::wait;
    }
    const bool passes = !urgent_.empty() && (bulk_.empty() || bulk_passed_over_ < most_passed_over);
    bulk_passed_over_ = passes && !bulk_.empty() ? bulk_passed_over_ + 1 : 0;
    std::deque<Entry>& entries = passes ? urgent_ : bulk_;
    Entry& first = entries.front();
    call.emit_value(std::move(first.item), first.bytes);
    if (first.request) call.tracking().begin_request(std::move(first.request));
    if (first.claim) claims_.emplace(emitted_, std::move(first.claim));
    ++emitted_;
    bytes_ -= first.bytes;
    entries.pop_front();
    accept_waiting(hold);
    return Step::more;
}

void InletQueue::respond(std::uint64_t item, Value& result) {
    const std::lock_guard lock(mutex_);
    const auto found = claims_.find(item);
    if (found != claims_.end() && !found->second->is_finished_) found->second->keep(result);
}

bool InletQueue::answers(std::uint64_t item) const {
    const std::lock_guard lock(mutex_);
    return claims_.contains(item);
}

void InletQueue::settle(const Settlement& settlement) {
    std::shared_ptr<Claim> claim;  // It may be the last owner of a result, which must not end under the lock.
    PortHold hold(mutex_, run_);
    if (auto entry = claims_.extract(settlement.item)) claim = std::move(entry.mapped());
    std::optional<Error> error;
    if (settlement.outcome == ItemOutcome::pending) error = run_ended();
    if (settlement.error) error = *settlement.error;
    finish(claim, std::move(error), hold);
}

bool InletQueue::is_closed() const {
    const std::lock_guard lock(mutex_);
    return closed_;
}

void InletQueue::attach(std::shared_ptr<RunLink> run) {
    note_attached("the inlet " + in_quotes(name_));
    const std::lock_guard lock(mutex_);
    run_ = std::move(run);
    for (const std::deque<Entry>* entries : {&urgent_, &bulk_, &waiting_}) {
        for (const Entry& entry : *entries) start_clock(entry.claim);
    }
}

void InletQueue::drain() {
    PortHold hold(mutex_, run_);
    closed_ = true;
    hold.waker = std::move(source_);
    for (; !waiting_.empty(); waiting_.pop_front()) {
        finish(waiting_.front().claim, closed_error(name_), hold);
        hold.discarded.push_back(std::move(waiting_.front().item));
    }
    has_room_.notify_all();
}

void InletQueue::resize(Buffer buffer) {
    PortHold hold(mutex_, run_);
    capacity_ = buffer;
    accept_waiting(hold);
}

void InletQueue::describe(ItemCounts& items, StageReport& row) const {
    const std::lock_guard lock(mutex_);
    items.read += accepted_ - row.in;
    items.pending += accepted_ - row.in;
    row.buffer = {capacity_.items, peaks_.peak, capacity_.bytes.count, peaks_.bytes_peak, size(), bytes_};
}

void InletQueue::detach(const Report& /*report*/) {
    drain();
    std::unordered_map<std::uint64_t, std::shared_ptr<Claim>> claims;
    PortHold hold(mutex_, run_);
    claims.swap(claims_);
    for (const auto& [item, claim] : claims) finish(claim, run_ended(), hold);
    for (std::deque<Entry>* entries : {&urgent_, &bulk_}) {
        for (; !entries->empty(); entries->pop_front()) {
            finish(entries->front().claim, run_ended(), hold);
            hold.discarded.push_back(std::move(entries->front().item));
        }
    }
    bytes_ = 0;
}

}  // namespace weirline::detail
