#pragma once

// The workers behind the typed builder: each adapts one form of body to Worker::step.

#include <weirline/detail/bodies.hpp>
#include <weirline/gather.hpp>
#include <weirline/reply.hpp>

#include <iterator>
#include <memory>
#include <optional>
#include <ranges>
#include <vector>

namespace weirline::detail {

template <class Body>
struct OwnBody {
    Body own_body;
};

template <class WorkerType, class Body>
class WorkerWithBody final : OwnBody<Body>, public WorkerType {
public:
    template <class Make>
    explicit WorkerWithBody(Make& make) : OwnBody<Body>{make()}, WorkerType(this->own_body) {}
};

// Gives every slot a WorkerType over the one body, which they share, or over its own from a PerSlot.
template <class WorkerType, class Given>
WorkFactory work_of(Given given) {
    class Work final : public StageWork {
    public:
        explicit Work(std::shared_ptr<Given> shared) : given_(std::move(shared)) {}
        std::unique_ptr<Worker> make_worker() override {
            if constexpr (std::is_same_v<BodyOf<Given>, Given>) {
                return std::make_unique<WorkerType>(*given_);
            } else {
                return std::make_unique<WorkerWithBody<WorkerType, BodyOf<Given>>>(given_->make);
            }
        }

    private:
        std::shared_ptr<Given> given_;
    };
    return [shared = std::make_shared<Given>(std::move(given))] { return std::make_unique<Work>(shared); };
}

// A worker whose steps need no state of their own.
template <class Body, Step (*TakeStep)(Body&, Call&)>
class StatelessWorker : public Worker {
public:
    explicit StatelessWorker(Body& body) : body_(body) {}
    Step step(Call& call) final { return TakeStep(body_, call); }

private:
    Body& body_;
};

template <class Returned>
void emit_or_fail(Call& call, Returned&& returned) {
    if constexpr (!ExpectedLike<std::remove_cvref_t<Returned>>) {
        call.emit(std::forward<Returned>(returned));
    } else if (returned.has_value()) {
        call.emit(value_in(std::forward<Returned>(returned)));
    } else {
        call.fail(to_error(returned.error()));
    }
}

// For what a sink's body has returned.
template <class Returned>
void fail_if_error(Call& call, const Returned& returned) {
    if constexpr (ExpectedLike<Returned>) {
        if (!returned.has_value()) call.fail(to_error(returned.error()));
    } else if constexpr (std::is_same_v<Returned, Error>) {
        call.fail(returned);
    } else if constexpr (std::is_same_v<Returned, std::optional<Error>>) {
        if (returned) call.fail(*returned);
    } else if constexpr (ErrorCode<Returned>) {
        if (returned) call.fail(to_error(returned));
    }
}

// `T` may be const, which keeps a body from changing its input.
template <class T>
T& input_as(Call& call) {
    return call.input().as<std::remove_const_t<T>>();
}

template <class T, class Body>
Step map_step(Body& body, Call& call) {
    emit_or_fail(call, invoke_on_item(body, call, input_as<T>(call)));
    fail_if_stopped<takes_token<Body, T>()>(call);
    return Step::done;
}
template <class T, class Body>
using MapWorker = StatelessWorker<Body, map_step<T, Body>>;

template <class T, class Body>
Step filter_step(Body& keep, Call& call) {
    const bool keeps = static_cast<bool>(unwrap(invoke_body(keep, call, input_as<const T>(call))));
    fail_if_stopped<!std::is_invocable_v<Body&, const T&>>(call);
    if (keeps) call.emit_value(std::move(call.input()), call.input_bytes());
    return Step::done;
}
template <class T, class Body>
using FilterWorker = StatelessWorker<Body, filter_step<T, Body>>;

template <class T, class Body>
Step sink_step(Body& body, Call& call) {
    auto&& returned = invoke_on_item(body, call, input_as<T>(call));
    fail_if_stopped<takes_token<Body, T>()>(call);
    fail_if_error(call, returned);
    return Step::done;
}
template <class T, class Body>
using SinkWorker = StatelessWorker<Body, sink_step<T, Body>>;

template <class Next>
Step generate_step(Next& next, Call& call) {
    auto item = invoke_body(next, call);
    if (!item) return Step::done;
    emit_or_fail(call, std::move(*item));
    return Step::more;
}
template <class Next>
using GenerateWorker = StatelessWorker<Next, generate_step<Next>>;

// Emits a range one element a step. It advances only when the next element is wanted, so a lazy
// range never runs ahead. Elements are moved out of a container, and copied out of a view.
template <class Range>
class RangeCursor {
public:
    explicit RangeCursor(Range& range) : next_(std::ranges::begin(range)), end_(std::ranges::end(range)) {}

    Step emit_next(Call& call) {
        if (std::exchange(started_, true)) ++next_;
        if (next_ == end_) return Step::done;
        if constexpr (std::ranges::enable_view<Range> || std::ranges::borrowed_range<Range>) {
            call.emit(std::ranges::range_value_t<Range>(*next_));
        } else {
            call.emit(std::ranges::range_value_t<Range>(std::ranges::iter_move(next_)));
        }
        return Step::more;
    }

private:
    std::ranges::iterator_t<Range> next_;
    std::ranges::sentinel_t<Range> end_;
    bool started_ = false;
};

template <class Range>
class RangeSource final : public Worker {
public:
    explicit RangeSource(Range& range) : cursor_(range) {}
    Step step(Call& call) override { return cursor_.emit_next(call); }

private:
    RangeCursor<Range> cursor_;
};

template <class T, class Body>
class FlatMapWorker : public Worker {
public:
    explicit FlatMapWorker(Body& body) : body_(body) {}

    Step step(Call& call) override {
        if (!open_) open_.emplace(body_, call);
        const Step step = open_->cursor.emit_next(call);
        fail_if_stopped<takes_token<Body, T>()>(call);
        if (step == Step::done) open_.reset();
        return step;
    }
    void abandon() noexcept override { open_.reset(); }

private:
    static Mapped<Body, T> range_from(Body& body, Call& call) {
        if constexpr (ExpectedLike<ItemResult<Body, T>>) {
            return unwrap(invoke_on_item(body, call, input_as<T>(call)));
        } else {
            return invoke_on_item(body, call, input_as<T>(call));
        }
    }

    struct OpenRange {
        OpenRange(Body& body, Call& call) : range(range_from(body, call)), cursor(range) {}
        Mapped<Body, T> range;
        RangeCursor<Mapped<Body, T>> cursor;
    };

    Body& body_;
    std::optional<OpenRange> open_;
};

// What the reply holds.
enum class Replied { item, result_of_map, result_of_sink };

template <class T, class Out, class Body, Replied Holds = Replied::item>
class AsyncWorker : public Worker {
public:
    explicit AsyncWorker(Body& body) : body_(body) {}

    Step step(Call& call) override {
        if (call.starting()) {
            box_ = std::make_shared<ReplyBox<Out>>();
            invoke_on_item(body_, call, call.input().as<T>(), Reply<Out>(box_, call.waker()));
        }
        const std::lock_guard lock(box_->mutex);
        if (!box_->result) return Step::wait;
        fail_if_stopped<takes_token<Body, T, Reply<Out>>()>(call);
        Result<Out>& reply = *box_->result;
        if (Holds == Replied::item || !reply.ok()) {
            emit_or_fail(call, std::move(reply));
        } else if (Holds == Replied::result_of_map) {
            emit_or_fail(call, std::move(reply).value());
        } else {
            fail_if_error(call, reply.value());
        }
        return Step::done;
    }

private:
    Body& body_;
    std::shared_ptr<ReplyBox<Out>> box_;
};

template <class T>
std::vector<T> take_batch(Call& call) {
    std::vector<T> items;
    items.reserve(call.batch_size());
    for (std::size_t index = 0; index < call.batch_size(); ++index) {
        items.push_back(std::move(call.input_at(index).as<T>()));
    }
    return items;
}

template <class T>
Step batch_step(Call& call) {
    call.emit_value(Value::of(take_batch<T>(call)), sizeof(std::vector<T>) + call.input_bytes());
    return Step::done;
}

// For a source that moves its elements out. A second run fails.
WorkFactory for_one_run(WorkFactory make_work);

template <class Range>
StagePlan range_source(std::string name, Range&& range, const StageOptions& options) {
    if constexpr (std::is_lvalue_reference_v<Range>) {
        return range_source(std::move(name), std::ranges::ref_view(range), options);
    } else {
        WorkFactory make_work = work_of<RangeSource<Range>>(std::forward<Range>(range));
        if constexpr (!std::ranges::enable_view<Range> && !std::ranges::borrowed_range<Range> &&
                      !std::is_trivially_copyable_v<std::ranges::range_value_t<Range>>)
            make_work = for_one_run(std::move(make_work));
        return {.name = std::move(name), .options = options, .make_work = std::move(make_work)};
    }
}

template <class T>
std::vector<T> take_parts(Gathered& gathered) {
    std::vector<T> parts;
    parts.reserve(gathered.parts.size());
    for (Value& part : gathered.parts) parts.push_back(std::move(part.as<T>()));
    return parts;
}

template <class T>
Step gather_step(Call& call) {
    call.emit(take_parts<T>(Gathered::of(call)));
    return Step::done;
}

template <class Whole, class T, class Body>
Step join_step(Body& join, Call& call) {
    Gathered& gathered = Gathered::of(call);
    emit_or_fail(call,
                 invoke_body(join, call, std::as_const(gathered.whole.as<Whole>()), take_parts<T>(gathered)));
    return Step::done;
}
template <class Whole, class T, class Body>
using JoinWorker = StatelessWorker<Body, join_step<Whole, T, Body>>;

template <class T, class Body>
Step map_batch_step(Body& body, Call& call) {
    std::vector<T> items = take_batch<T>(call);
    // The inputs go back whatever the body does, so that a failure can show its input.
    const auto put_back = [&] {
        for (std::size_t index = 0; index < items.size(); ++index) {
            call.input_at(index).emplace(std::move(items[index]));
        }
    };
    try {
        auto results = invoke_body(body, call, std::as_const(items));
        fail_if_stopped<!std::is_invocable_v<Body&, const std::vector<T>&>>(call);
        if (results.size() != items.size()) throw std::length_error("a batch needs one result for each item");
        for (std::size_t index = 0; index < results.size(); ++index) {
            if (results[index].has_value()) {
                call.emit_at(index, value_in(std::move(results[index])));
            } else {
                call.fail_at(index, to_error(results[index].error()));
            }
        }
    } catch (...) {
        put_back();
        throw;
    }
    put_back();
    return Step::done;
}
template <class T, class Body>
using MapBatchWorker = StatelessWorker<Body, map_batch_step<T, Body>>;

}  // namespace weirline::detail
