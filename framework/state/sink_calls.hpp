#pragma once

#include <weirline/options.hpp>

#include <stop_token>

namespace weirline::state {

// Makes one of a sink's calls that may wait, as the engine makes a stage's: with the stage's timeout, retries
// and shared limits. Throws the last error, which is of the kind "stopped" if the run was cancelled.
void call_sink(const StageOptions& options, const std::stop_token& cancelled,
               const std::function<void(const std::stop_token&)>& call);

}  // namespace weirline::state
