#pragma once

#include <weirline/work.hpp>

namespace weirline::state {

// Takes a step in the worker's place, and calls `inner.step()` itself.
using AroundStep = std::function<Step(Worker& inner, Call& call)>;

// The same work with something round each step. `make_around` is called once for each run.
WorkFactory wrap_steps(WorkFactory make_work, std::function<AroundStep()> make_around);

}  // namespace weirline::state
