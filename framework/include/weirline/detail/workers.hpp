#pragma once

// The workers behind the typed builder: each adapts one form of body to Worker::step.

#include <weirline/plan.hpp>
#include <weirline/reply.hpp>

#include <functional>
#include <iterator>
#include <memory>
#include <optional>
#include <type_traits>
#include <vector>

namespace weirline::detail {

template <class Body, class... Args>
concept Accepts = std::is_invocable_v<Body&, Args...> || std::is_invocable_v<Body&, Args..., std::stop_token>;

template <class Body, class... Args>
decltype(auto) invoke_body(Body& body, Call& call, Args&&... args) {
    if constexpr (std::is_invocable_v<Body&, Args...>) {
        return std::invoke(body, std::forward<Args>(args)...);
    } else {
        return std::invoke(body, std::forward<Args>(args)..., call.stop_token());
    }
}

// A body may take its item by value or by any kind of reference.
template <class Body, class T, class... Rest>
concept TakesItem = Accepts<Body, T, Rest...> || Accepts<Body, T&, Rest...>;

template <class Body, class T, class... Rest>
decltype(auto) invoke_on_item(Body& body, Call& call, T& item, Rest&&... rest) {
    if constexpr (Accepts<Body, T, Rest...>) {
        return invoke_body(body, call, std::move(item), std::forward<Rest>(rest)...);
    } else {
        return invoke_body(body, call, item, std::forward<Rest>(rest)...);
    }
}

template <class Body, class T>
using ItemResult = std::remove_cvref_t<decltype(invoke_on_item(std::declval<Body&>(), std::declval<Call&>(),
                                                               std::declval<T&>()))>;

// Whether a stage must copy its input so that it can be tried again. Throws if it must and cannot.
template <class Body, class T, class... Rest>
bool copies_for_retry(const StageOptions& options) {
    // Asking a generic lambda about an argument that it never gets could fail to compile.
    if constexpr (!is_copyable<T>() && (std::is_pointer_v<Body> || requires { &Body::operator(); })) {
        if (!Accepts<Body, T&, Rest...> && may_retry(options)) {
            throw std::invalid_argument("a body that is retried must take a move-only item by reference");
        }
    }
    return is_copyable<T>() && may_retry(options);
}

// Gives every slot a WorkerType over the one body, which they share.
template <class WorkerType, class Body>
WorkFactory work_of(Body body) {
    class Work final : public StageWork {
    public:
        explicit Work(std::shared_ptr<Body> shared) : body_(std::move(shared)) {}
        std::unique_ptr<Worker> make_worker() override { return std::make_unique<WorkerType>(*body_); }

    private:
        std::shared_ptr<Body> body_;
    };
    return [shared = std::make_shared<Body>(std::move(body))] { return std::make_unique<Work>(shared); };
}

// A worker whose steps need no state of their own.
template <class StepFunction>
class StatelessWorker final : public Worker {
public:
    explicit StatelessWorker(StepFunction& function) : function_(function) {}
    Step step(Call& call) override { return function_(call); }

private:
    StepFunction& function_;
};

template <class StepFunction>
WorkFactory stateless_work(StepFunction function) {
    return work_of<StatelessWorker<StepFunction>>(std::move(function));
}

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
class FlatMapWorker final : public Worker {
public:
    explicit FlatMapWorker(Body& body) : body_(body) {}

    Step step(Call& call) override {
        if (!open_) open_.emplace(body_, call);
        const Step step = open_->cursor.emit_next(call);
        if (step == Step::done) open_.reset();
        return step;
    }
    void abandon() noexcept override { open_.reset(); }

private:
    struct OpenRange {
        OpenRange(Body& body, Call& call)
            : range(invoke_on_item(body, call, call.input().as<T>())), cursor(range) {}
        ItemResult<Body, T> range;
        RangeCursor<ItemResult<Body, T>> cursor;
    };

    Body& body_;
    std::optional<OpenRange> open_;
};

template <class T, class Out, class Body>
class AsyncWorker final : public Worker {
public:
    explicit AsyncWorker(Body& body) : body_(body) {}

    Step step(Call& call) override {
        if (call.starting()) {
            box_ = std::make_shared<ReplyBox<Out>>();
            invoke_on_item(body_, call, call.input().as<T>(), Reply<Out>(box_, call.waker()));
        }
        const std::lock_guard lock(box_->mutex);
        std::optional<Result<Out>>& result = box_->result;
        if (!result) return Step::wait;
        if (result->ok()) {
            call.emit(std::move(*result).value());
        } else {
            call.fail(result->error());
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

template <class T, class Body>
Step map_each_of_batch(Body& body, Call& call) {
    std::vector<T> items = take_batch<T>(call);
    // The inputs go back whatever the body does, so that a failure can show its input.
    const auto put_back = [&] {
        for (std::size_t index = 0; index < items.size(); ++index) {
            call.input_at(index).emplace(std::move(items[index]));
        }
    };
    try {
        auto results = invoke_body(body, call, std::as_const(items));
        if (results.size() != items.size()) throw std::length_error("a batch needs one result for each item");
        for (std::size_t index = 0; index < results.size(); ++index) {
            if (results[index].ok()) {
                call.emit_at(index, std::move(results[index]).value());
            } else {
                call.fail_at(index, results[index].error());
            }
        }
    } catch (...) {
        put_back();
        throw;
    }
    put_back();
    return Step::done;
}

}  // namespace weirline::detail
