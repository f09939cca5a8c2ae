#pragma once

#include <weirline/detail/callback.hpp>
#include <weirline/detail/inlet_queue.hpp>
#include <weirline/flow.hpp>

#include <future>

namespace weirline {

// The inlet was closed, or its run has ended.
class InletClosed : public std::runtime_error {
public:
    explicit InletClosed(const std::string& name)
        : std::runtime_error("the inlet \"" + name + "\" is closed") {}
};

// A source that the host feeds, and the flow of its items. Copies are the same inlet, and any thread may
// use it, before the run too. An item that is refused stays with the caller. One that is accepted is
// counted in the report, as pending if the run is cancelled before its turn.
//
// The waiting forms must not be called from a body that is not `blocking`.
//
// Here and elsewhere, a callback is called once: by the caller before the call returns, or later by any
// thread. It must be brief, and must neither wait nor throw.
template <class T>
class Inlet : public Flow<T> {
public:
    using SizeOf = std::function<std::size_t(const T&)>;

    // Waits for room. Throws InletClosed. In a body of the same run, it throws a StageError of the kind
    // "deadlock" if only that body's end could make room.
    void push(T&& item) const { insist(item, nullptr); }
    void push(const T& item) const { push(T(item)); }

    // Waits for room without a thread, and calls `done(Result<std::monostate>)` once the item is accepted.
    // The stop token and the timeout hold for that wait only. The other errors are "closed", and "overloaded"
    // if 4,096 items wait already.
    template <class Callback>
    void push(T item, RequestOptions options, Callback done) const {
        post(item, std::move(options),
             std::make_shared<Acceptance>(detail::callback_of<Accepted>(std::move(done))), true);
    }

    // These say no if the inlet is closed, or has no room at once or within `patience`.
    [[nodiscard]] bool try_push(T&& item) const { return offer(item, {}, nullptr); }
    [[nodiscard]] bool try_push(const T& item) const { return try_push(T(item)); }
    [[nodiscard]] bool try_push_for(T&& item, Duration patience) const {
        return offer(item, patience, nullptr);
    }
    [[nodiscard]] bool try_push_for(const T& item, Duration patience) const {
        return try_push_for(T(item), patience);
    }

    // Ends the input. What was accepted still runs.
    void close() const { queue_->drain(); }
    bool is_closed() const { return queue_->is_closed(); }

private:
    friend class Graph;
    template <class>
    friend class Flow;
    template <class, class>
    friend class Responder;

    using Accepted = Result<std::monostate>;

    struct Acceptance final : detail::Claim {
        explicit Acceptance(std::function<void(Accepted)> callback) : done(std::move(callback)) {}
        bool wants_result() const override { return false; }
        void finish(std::optional<Error> error) noexcept override {
            std::exchange(done, nullptr)(error ? Accepted(std::move(*error)) : Accepted(std::monostate()));
        }

        std::function<void(Accepted)> done;
    };

    Inlet(Flow<T> flow, std::shared_ptr<detail::InletQueue> queue, SizeOf size_of)
        : Flow<T>(std::move(flow)), queue_(std::move(queue)), size_of_(std::move(size_of)) {}

    std::size_t bytes_of(const T& item) const { return size_of_ ? size_of_(item) : byte_size_of(item); }

    bool offer(T& item, Duration patience, std::shared_ptr<detail::Claim> claim) const {
        const auto take = [&item] { return Value::of(std::move(item)); };
        return queue_->offer(bytes_of(item), patience, take, std::move(claim));
    }

    void insist(T& item, std::shared_ptr<detail::Claim> claim) const {
        if (!offer(item, forever, std::move(claim))) throw InletClosed(queue_->name());
    }

    void post(T& item, RequestOptions options, const std::shared_ptr<detail::Claim>& claim,
              bool may_wait) const {
        const std::size_t bytes = bytes_of(item);
        queue_->post(Value::of(std::move(item)), bytes, std::move(options), claim, may_wait);
    }

    std::shared_ptr<detail::InletQueue> queue_;
    SizeOf size_of_;
};

// Feeds an inlet, and gives each item's result. See Flow::respond(). Any thread may use it.
//
// The result is ready when everything made from the item has finished. Its error is the item's own, or has
// the kind "no_result" if the item was filtered out, or "cancelled" if the run ended first. A future throws
// it as Result::value() does. The failure of an item that was submitted does not end a fail-fast run.
template <class In, class Out>
class Responder {
public:
    using Future = std::future<Out>;

    // Never blocks, and calls `done(Result<Out>)`. A full inlet answers "overloaded", and a closed one
    // "closed".
    template <class Callback>
    void submit(In item, RequestOptions options, Callback done) const {
        inlet_.post(item, std::move(options),
                    std::make_shared<Answer>(detail::callback_of<Result<Out>>(std::move(done))), false);
    }

    // Never blocks. The item waits for room as in the callback form of Inlet::push().
    [[nodiscard]] Future submit(In item, RequestOptions options) const {
        Future future;
        inlet_.post(item, std::move(options), promise_for(future), true);
        return future;
    }

    // These wait for room, or refuse, as the forms of Inlet::push() do.
    [[nodiscard]] Future submit(In&& item) const {
        Future future;
        inlet_.insist(item, promise_for(future));
        return future;
    }
    [[nodiscard]] Future submit(const In& item) const { return submit(In(item)); }

    [[nodiscard]] std::optional<Future> try_submit(In&& item) const {
        return try_submit_for(std::move(item), {});
    }
    [[nodiscard]] std::optional<Future> try_submit(const In& item) const { return try_submit(In(item)); }
    [[nodiscard]] std::optional<Future> try_submit_for(In&& item, Duration patience) const {
        Future future;
        if (!inlet_.offer(item, patience, promise_for(future))) return std::nullopt;
        return future;
    }
    [[nodiscard]] std::optional<Future> try_submit_for(const In& item, Duration patience) const {
        return try_submit_for(In(item), patience);
    }

private:
    template <class>
    friend class Flow;

    struct Answer final : detail::Claim {
        explicit Answer(std::function<void(Result<Out>)> callback) : done(std::move(callback)) {}
        bool wants_result() const override { return true; }

        void keep(Value& value) override {
            if (result) throw StageError("misuse", "one submitted item has had two results");
            result.emplace(std::move(value.as<Out>()));
        }

        void finish(std::optional<Error> error) noexcept override {
            const auto tell = std::exchange(done, nullptr);
            if (error) return tell(std::move(*error));
            if (result) return tell(std::move(*result));
            tell(Error{"no_result", "the item gave no result"});
        }

        std::function<void(Result<Out>)> done;
        std::optional<Out> result;
    };

    static std::shared_ptr<detail::Claim> promise_for(Future& future) {
        auto promise = std::make_shared<std::promise<Out>>();
        future = promise->get_future();
        return std::make_shared<Answer>([promise](Result<Out> result) {
            result.ok() ? promise->set_value(std::move(result).value())
                        : promise->set_exception(as_exception(result.error()));
        });
    }

    explicit Responder(Inlet<In> inlet) : inlet_(std::move(inlet)) {}

    Inlet<In> inlet_;
};

}  // namespace weirline
