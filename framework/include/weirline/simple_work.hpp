#pragma once

// Shortcuts for a stage whose step is one function, which takes a Call& and returns a Step.

#include <weirline/detail/workers.hpp>

namespace weirline {

namespace detail {

template <class Function>
Step plain_step(Function& function, Call& call) {
    return function(call);
}

template <class Function>
using PlainWorker = StatelessWorker<Function, plain_step<Function>>;

}  // namespace detail

// All slots share the function.
template <class Function>
WorkFactory stateless_work(Function function) {
    return detail::work_of<detail::PlainWorker<Function>>(std::move(function));
}

// The worker owns the function.
template <class Function>
std::unique_ptr<Worker> worker_from(Function function) {
    const auto make = [&function] { return std::move(function); };
    return std::make_unique<detail::WorkerWithBody<detail::PlainWorker<Function>, Function>>(make);
}

}  // namespace weirline
