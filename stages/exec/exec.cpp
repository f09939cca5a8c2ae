#include "exec/program.hpp"

#include <weirline/stage_kind.hpp>
#include <weirline/suggest.hpp>

#include <algorithm>
#include <filesystem>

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

bool has_space(std::string_view text) { return text.find_first_of(" \t\n") != std::string_view::npos; }

std::vector<Config> words_of(const Config& command) {
    if (command.kind == Config::Kind::list && !command.children.empty()) return command.children;
    if (command.kind != Config::Kind::scalar) reject(command, "a list of a program and its arguments");
    if (has_space(command.text)) {
        throw ConfigError(command,
                          R"("command" is a list, never a shell line: write [program, argument, ...], )"
                          R"(or [sh, -c, "..."] for a shell)");
    }
    return {command};
}

Template read_word(const Config& word) {
    if (word.kind != Config::Kind::scalar) reject(word, "text, in quotes if it is empty or has braces");
    Template text;
    read_config(word, text);
    return text;
}

void find(const Config& word, Program& program) {
    const Template name = read_word(word);
    if (!name.is_literal()) throw ConfigError(word, "the program's name cannot come from a record");
    program.name = name.prefix();

    const auto own_path =
        std::ranges::find(program.environment, "PATH", &Named<std::string>::value_type::first);
    const char* folders = own_path == program.environment.end() ? nullptr : own_path->second.c_str();
    if (std::optional<std::string> path = find_program(program.name, folders)) {
        program.path = std::move(*path);
        return;
    }
    const bool is_path = program.name.find('/') != std::string::npos;
    std::string hint;
    if (std::error_code unknown; std::filesystem::is_regular_file(program.name, unknown)) {
        hint = is_path ? "; the file is not executable"
                       : "; for the file in this folder, write ./" + program.name;
    } else if (has_space(program.name)) {
        hint = "; put a comma between the program and each argument";
    }
    throw ConfigError(word,
                      "there is no program " + in_quotes(program.name) + (is_path ? "" : " in PATH") + hint);
}

void build(ExecOptions options, StageDraft& draft) {
    for (const auto& [name, value] : options.env) {
        if (name.empty() || name.find('=') != std::string::npos)
            draft.problem("env", in_quotes(name) + " cannot be the name of an environment variable");
    }
    Program program{{}, {}, {}, std::move(options.env), options.max_size, draft.facts};
    const std::vector<Config> words = words_of(options.command);
    draft.problems.attempt([&] { find(words.front(), program); });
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
