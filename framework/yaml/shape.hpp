#pragma once

#include "state/pipeline_shape.hpp"

#include <weirline/stage_kind.hpp>

namespace weirline::yaml {

// Those of a stage's settings that decide what the outputs look like. Limits are left out and secrets are
// marked, so that a run may resume after they have changed.
detail::PipelineShape shape_of(const StageKind& kind, const StagePlan& stage, const Config& options,
                               const Config& shared);

}  // namespace weirline::yaml
