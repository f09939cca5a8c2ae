#pragma once

#include "state/settings.hpp"

#include <weirline/stage_kind.hpp>

namespace weirline::compile {

// A stage as it was declared: its plan, and what the passes need to know of it.
struct Stage {
    StagePlan plan;
    Position position{};  // In the pipeline file, if there is one.
    std::vector<StageDraft::Path> inputs{};
    std::vector<StageDraft::Path> outputs{};
    state::StageSettings items{};
    detail::PipelineShape shape{};
    std::vector<std::string> warnings{};
    SearchParts search{};
};

// What StageWiring::declaration holds.
struct Declaration {
    Stage stage;
    std::shared_ptr<PipelineFacts> facts;
};

}  // namespace weirline::compile
