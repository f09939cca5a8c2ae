#pragma once

#include "lib/process/subprocess.hpp"

#include <weirline/stage_kind.hpp>

namespace weirline::stages {

// What an exec stage runs, in either mode.
struct Program {
    // Throws a StageError if a field is absent, or cannot be an argument.
    Command command_for(const Record& record) const;

    // These put the program's name before `what`, and the end of its standard error after it.
    std::string tell(const std::string& what, const Subprocess& child) const;
    StageError exit_error(const Subprocess& child, const std::string& detail = {}) const;
    // Throws if `bytes` of output are too many.
    void check_size(std::size_t bytes) const;

    std::string name;
    std::string path;
    std::vector<Template> arguments;  // After the name.
    Named<std::string> environment;
    Bytes max_size;
    std::shared_ptr<const PipelineFacts> facts;
};

// Counts a large output against the run's memory, as Call::hold() does.
[[nodiscard]] bool hold_output(Call& call, std::size_t bytes);

// One long-lived process for each slot, which answers each line of JSON with one line.
WorkFactory line_work(Program program);
// One process for each record, from body to body.
WorkFactory each_work(Program program);

}  // namespace weirline::stages
