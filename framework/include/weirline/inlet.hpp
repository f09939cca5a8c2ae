#pragma once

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
template <class T>
class Inlet : public Flow<T> {
public:
    using SizeOf = std::function<std::size_t(const T&)>;

    // Waits for room. Throws InletClosed.
    void push(T&& item) const { insist(item, nullptr); }
    void push(const T& item) const { push(T(item)); }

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

    Inlet(Flow<T> flow, std::shared_ptr<detail::InletQueue> queue, SizeOf size_of)
        : Flow<T>(std::move(flow)), queue_(std::move(queue)), size_of_(std::move(size_of)) {}

    bool offer(T& item, Duration patience, std::unique_ptr<detail::Claim> claim) const {
        const std::size_t bytes = size_of_ ? size_of_(item) : byte_size_of(item);
        const auto take = [&item] { return Value::of(std::move(item)); };
        return queue_->offer(bytes, patience, take, std::move(claim));
    }

    void insist(T& item, std::unique_ptr<detail::Claim> claim) const {
        if (!offer(item, forever, std::move(claim))) throw InletClosed(queue_->name());
    }

    std::shared_ptr<detail::InletQueue> queue_;
    SizeOf size_of_;
};

// Feeds an inlet, and gives a future of each item's result. See Flow::respond(). The forms are those of
// Inlet::push(), and any thread may use them.
//
// A future is ready when everything made from its item has finished. get() throws the item's error as
// Result::value() does, or a StageError of the kind "no_result" if the item was filtered out, or
// "cancelled" if the run ended first.
template <class In, class Out>
class Responder {
public:
    using Future = std::future<Out>;

    [[nodiscard]] Future submit(In&& item) const {
        auto claim = std::make_unique<Promise>();
        Future future = claim->promise.get_future();
        inlet_.insist(item, std::move(claim));
        return future;
    }
    [[nodiscard]] Future submit(const In& item) const { return submit(In(item)); }

    [[nodiscard]] std::optional<Future> try_submit(In&& item) const {
        return try_submit_for(std::move(item), {});
    }
    [[nodiscard]] std::optional<Future> try_submit(const In& item) const { return try_submit(In(item)); }
    [[nodiscard]] std::optional<Future> try_submit_for(In&& item, Duration patience) const {
        auto claim = std::make_unique<Promise>();
        Future future = claim->promise.get_future();
        if (!inlet_.offer(item, patience, std::move(claim))) return std::nullopt;
        return future;
    }
    [[nodiscard]] std::optional<Future> try_submit_for(const In& item, Duration patience) const {
        return try_submit_for(In(item), patience);
    }

private:
    template <class>
    friend class Flow;

    struct Promise final : detail::Claim {
        void keep(Value& value) override {
            if (result) throw StageError("misuse", "one submitted item has had two results");
            result.emplace(std::move(value.as<Out>()));
        }

        void settle(const Settlement& settlement) noexcept override {
            try {
                detail::throw_unless_answered(settlement, result.has_value());
                promise.set_value(std::move(result).value());
            } catch (...) {
                promise.set_exception(std::current_exception());
            }
        }

        std::promise<Out> promise;
        std::optional<Out> result;
    };

    explicit Responder(Inlet<In> inlet) : inlet_(std::move(inlet)) {}

    Inlet<In> inlet_;
};

}  // namespace weirline
