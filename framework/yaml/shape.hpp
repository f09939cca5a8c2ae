#pragma once

#include <weirline/detail/digest.hpp>
#include <weirline/stage_kind.hpp>

#include <map>

namespace weirline::yaml {

// A digest of each of a stage's settings that decides what the outputs look like. Limits and the values
// of secrets are left out, so that a run may resume after they have changed.
std::map<std::string, detail::Digest> shape_of(const StageKind& kind, const StagePlan& stage,
                                               const Config& options, const Config& shared);

}  // namespace weirline::yaml
