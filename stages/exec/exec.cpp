#include "exec/program.hpp"
#include "lib/process/command_option.hpp"

#include <weirline/stage_kind.hpp>

namespace weirline::stages {
namespace {

constexpr Duration default_timeout = std::chrono::seconds(60);
// A record's line, beside the record.
constexpr Footprint line_footprint{.times_input = 1};

enum class Mode { lines, each };

struct ExecOptions {
    Config command;
    Mode mode = Mode::lines;
    Named<std::string> env;
    Bytes max_size = mebibytes(64);
};

void build(ExecOptions options, StageDraft& draft) {
    Command found = program_of(options.command, std::move(options.env), draft);
    Program program{found.arguments.front(),      found.program,    {},
                    std::move(found.environment), options.max_size, draft.facts};
    const std::vector<Config> words = words_of(options.command);
    for (auto word = words.begin() + 1; word != words.end(); ++word) {
        draft.problems.attempt([&] {
            if (!program.arguments.emplace_back(read_word(*word)).is_literal() && options.mode == Mode::lines)
                throw ConfigError(
                    *word, R"(a {{field}} in "command" needs "mode: each"; write {{{{ for a literal {{)");
        });
    }

    StageOptions& limits = draft.plan.options;
    if (limits.concurrency.rule == Concurrency::Rule::stage_default) limits.concurrency = cores;
    limits.timeout = limits.timeout.value_or(default_timeout);
    if (options.mode == Mode::lines) draft.default_footprint(line_footprint);
    draft.plan.execution = Execution::blocking;
    draft.plan.make_work = (options.mode == Mode::lines ? line_work : each_work)(std::move(program));
}

}  // namespace

StageKind exec_kind() {
    return define_stage(
        "exec", Role::inner, "Passes records through another program.",
        OptionSet<ExecOptions>()
            .option("command", &ExecOptions::command,
                    "The program and its arguments, as a list. No shell reads it. With `mode: each`, an "
                    "argument may hold `{{field}}`.",
                    required)
            .choice("mode", &ExecOptions::mode,
                    "With `lines`, long-lived workers answer each record's JSON line with one line, which "
                    "becomes the record. With `each`, one process for each record turns its body into a new "
                    "body.",
                    {{"lines", Mode::lines}, {"each", Mode::each}})
            .option("env", &ExecOptions::env,
                    "Environment variables to add or replace. By default the program has those of weirline.",
                    {.secrecy = Secrecy::environment})
            .option("max_size", &ExecOptions::max_size,
                    "The largest answer or body that the program may give for one record.", a_limit),
        build);
}

void add_exec(Registry& registry) { registry.kinds.push_back(exec_kind()); }

}  // namespace weirline::stages
