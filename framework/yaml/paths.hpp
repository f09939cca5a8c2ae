#pragma once

#include "load_stage.hpp"

namespace weirline::yaml {

// Expands a leading "~/", and refuses a leading $VARIABLE, which would make a folder of that name.
void prepare_path(Config& path, ConfigProblems& problems);
// Does so for the options whose names say that they are paths.
void prepare_paths(Config& options, ConfigProblems& problems);

// Checks that no path is a URL, no file is both read and written, and none is written twice. `outputs` are
// those that no stage writes. Returns what PipelineFacts::outputs holds.
std::vector<std::string> check_files(const std::string& pipeline_path,
                                     const std::vector<compile::Stage>& stages,
                                     std::vector<StageDraft::Path> outputs, ConfigProblems& problems);

}  // namespace weirline::yaml
