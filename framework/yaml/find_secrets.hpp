#pragma once

#include "params.hpp"

#include <weirline/stage_kind.hpp>

namespace weirline::yaml {

// Fills Config::secrets throughout `root`, whose params have been substituted, and tells `hidden` what no
// message may show. `root` is a whole file, a list of stages or one stage.
void find_secrets(Config& root, const Params& params, const Registry& registry, Secrets& hidden,
                  ConfigProblems& problems);

}  // namespace weirline::yaml
