#pragma once

// weirline on an Asio event loop. It needs Asio 1.22 or later; define WEIRLINE_BOOST_ASIO for Boost's.
//
// Each async_ function takes any completion token, and completes with one Result on the token's executor.
// Those that wait for one item honour Asio's per-operation cancellation.

#include <weirline/weirline.hpp>

// Older versions of Asio do not see that clang has coroutines. So include this header before Asio's.
#if defined(__clang__) && defined(__cpp_impl_coroutine) && !defined(ASIO_HAS_CO_AWAIT) && \
    !defined(BOOST_ASIO_HAS_CO_AWAIT)
#define ASIO_HAS_CO_AWAIT 1
#define ASIO_HAS_STD_COROUTINE 1
#define BOOST_ASIO_HAS_CO_AWAIT 1
#define BOOST_ASIO_HAS_STD_COROUTINE 1
#endif

#ifdef WEIRLINE_BOOST_ASIO
#include <boost/asio.hpp>
#else
#include <asio.hpp>
#endif

namespace weirline {
namespace detail {

#ifdef WEIRLINE_BOOST_ASIO
namespace net = boost::asio;
#else
namespace net = ::asio;
#endif

// Calls `start(stop_token, callback)`. The token stops with `stop`, or when the operation is cancelled.
template <class Outcome, class Token, class Start>
auto as_operation(Token&& token, std::stop_token stop, Start start) {
    const auto initiate = [](auto handler, const std::stop_token& given, Start begin) {
        std::stop_source source;
        const auto cancel = [source](auto&&...) mutable { source.request_stop(); };
        if (auto slot = net::get_associated_cancellation_slot(handler); slot.is_connected())
            slot.assign(cancel);
        auto link = std::make_shared<std::stop_callback<std::function<void()>>>(given, cancel);
        // It keeps the event loop running until the answer has come.
        auto executor =
            net::prefer(net::get_associated_executor(handler), net::execution::outstanding_work.tracked);
        begin(source.get_token(), [handler = std::move(handler), executor, link](Outcome outcome) mutable {
            net::post(executor, [handler = std::move(handler), outcome = std::move(outcome)]() mutable {
                net::get_associated_cancellation_slot(handler).clear();
                std::move(handler)(std::move(outcome));
            });
        });
    };
    return net::async_initiate<Token, void(Outcome)>(initiate, token, std::move(stop), std::move(start));
}

template <class Body>
class OnExecutor {
    template <class T>
    using Returned = typename std::invoke_result_t<const Body&, T&&>::value_type;

public:
    // Flow::map() and Flow::sink() know an asynchronous body by these.
    template <class T>
    using AsyncResult = std::conditional_t<std::is_void_v<Returned<T>>, std::monostate, Returned<T>>;
    static constexpr bool is_asynchronous = true;
    template <class T>
    static constexpr bool takes = std::is_invocable_v<const Body&, T&&>;

    OnExecutor(net::any_io_executor executor, Body body)
        : executor_(std::move(executor)), body_(std::make_shared<const Body>(std::move(body))) {}

    template <class T>
    auto for_items() && {
        return [self = std::move(*this)](T item, Reply<AsyncResult<T>> reply, const std::stop_token& stop) {
            self.start(std::move(item), std::move(reply), stop);
        };
    }

private:
    struct Cancellation {
        net::cancellation_signal signal;
        std::optional<std::stop_callback<std::function<void()>>> on_stop;
    };

    // The frame owns the item and the body, so the body may take the item by reference and use its captures.
    template <class T, class Out>
    static net::awaitable<void> call(std::shared_ptr<const Body> body, T item, Reply<Out> reply) {
        try {
            if constexpr (std::is_void_v<Returned<T>>) {
                co_await (*body)(std::move(item));
                reply.send({});
            } else {
                reply.send(co_await (*body)(std::move(item)));
            }
        } catch (...) {
            reply.fail(current_error());
        }
    }

    // A signal is not thread-safe, so it is emitted on the strand that the coroutine runs on.
    template <class T, class Out>
    void start(T item, Reply<Out> reply, std::stop_token stop) const {
        const auto strand = net::make_strand(executor_);
        net::post(
            strand, [strand, stop, coroutine = call(body_, std::move(item), std::move(reply))]() mutable {
                if (stop.stop_requested()) return;
                const auto cancellation = std::make_shared<Cancellation>();
                net::co_spawn(strand, std::move(coroutine),
                              net::bind_cancellation_slot(cancellation->signal.slot(),
                                                          [cancellation](const std::exception_ptr&) {}));
                cancellation->on_stop.emplace(stop, [strand, weak = std::weak_ptr(cancellation)] {
                    net::post(strand, [weak] {
                        if (const auto alive = weak.lock())
                            alive->signal.emit(net::cancellation_type::terminal);
                    });
                });
            });
    }

    net::any_io_executor executor_;
    std::shared_ptr<const Body> body_;
};

}  // namespace detail

// For Flow::map() and Flow::sink(): a body that returns an asio::awaitable, and runs on `executor`. A timeout
// or a cancellation cancels what it awaits. A run does not wait for a coroutine that it has cancelled.
template <class Body>
auto on_executor(detail::net::any_io_executor executor, Body body) {
    return detail::OnExecutor<Body>(std::move(executor), std::move(body));
}

// Result<Out>, as Responder::submit() gives it to a callback.
template <class In, class Out, class Token>
auto async_submit(const Responder<In, Out>& responder, std::type_identity_t<In> item, RequestOptions options,
                  Token&& token) {
    std::stop_token stop = options.stop;
    return detail::as_operation<Result<Out>>(
        std::forward<Token>(token), std::move(stop),
        [responder, item = std::move(item), options = std::move(options)](std::stop_token linked,
                                                                          auto done) mutable {
            options.stop = std::move(linked);
            responder.submit(std::move(item), std::move(options), std::move(done));
        });
}

// Result<std::monostate>, once the item is accepted.
template <class T, class Token>
auto async_push(const Inlet<T>& inlet, std::type_identity_t<T> item, RequestOptions options, Token&& token) {
    std::stop_token stop = options.stop;
    return detail::as_operation<Result<std::monostate>>(
        std::forward<Token>(token), std::move(stop),
        [inlet, item = std::move(item), options = std::move(options)](std::stop_token linked,
                                                                      auto done) mutable {
            options.stop = std::move(linked);
            inlet.push(std::move(item), std::move(options), std::move(done));
        });
}

// Result<std::optional<T>>, which is empty at the end.
template <class T, class Token>
auto async_next(Outlet<T>& outlet, Token&& token) {
    return detail::as_operation<Result<std::optional<T>>>(
        std::forward<Token>(token), {},
        [&outlet](const std::stop_token& stop, auto done) { outlet.next(stop, std::move(done)); });
}

// Result<Permit>.
template <class Token>
auto async_acquire(const Limit& limit, PermitOptions options, Token&& token) {
    std::stop_token stop = options.stop;
    return detail::as_operation<Result<Permit>>(
        std::forward<Token>(token), std::move(stop),
        [limit, options = std::move(options)](std::stop_token linked, auto done) mutable {
            options.stop = std::move(linked);
            limit.acquire(std::move(options), std::move(done));
        });
}

// Result<Report>, at the run's end.
template <class Token>
auto async_wait(const Running& running, Token&& token) {
    return detail::as_operation<Result<Report>>(
        std::forward<Token>(token), {},
        [&running](const std::stop_token&, auto done) { running.wait(std::move(done)); });
}

// The same, after Running::drain().
template <class Token>
auto async_drain(const Running& running, Token&& token) {
    return detail::as_operation<Result<Report>>(
        std::forward<Token>(token), {},
        [&running](const std::stop_token&, auto done) { running.drain(std::move(done)); });
}

}  // namespace weirline
