#include "lib/process/command_option.hpp"

#include <weirline/suggest.hpp>

#include <algorithm>
#include <filesystem>

namespace weirline::stages {
namespace {

bool has_space(std::string_view text) { return text.find_first_of(" \t\n") != std::string_view::npos; }

void find_named(const Config& word, Command& command) {
    const Template name = read_word(word);
    if (!name.is_literal()) throw ConfigError(word, "the program's name cannot come from a record");
    const std::string& own = command.arguments.front() = name.prefix();

    const auto own_path =
        std::ranges::find(command.environment, "PATH", &Named<std::string>::value_type::first);
    const char* folders = own_path == command.environment.end() ? nullptr : own_path->second.c_str();
    if (std::optional<std::string> path = find_program(own, folders)) {
        command.program = std::move(*path);
        return;
    }
    const bool is_path = own.find('/') != std::string::npos;
    std::string hint;
    if (std::error_code unknown; std::filesystem::is_regular_file(own, unknown)) {
        hint = is_path ? "; the file is not executable" : "; for the file in this folder, write ./" + own;
    } else if (has_space(own)) {
        hint = "; put a comma between the program and each argument";
    }
    throw ConfigError(word, "there is no program " + in_quotes(own) + (is_path ? "" : " in PATH") + hint);
}

}  // namespace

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

Command program_of(const Config& option, Named<std::string> environment, StageDraft& draft) {
    for (const auto& [name, value] : environment) {
        if (name.empty() || name.find('=') != std::string::npos)
            draft.problem("env", in_quotes(name) + " cannot be the name of an environment variable");
    }
    Command command{"", {""}, std::move(environment)};
    const std::vector<Config> words = words_of(option);
    draft.problems.attempt([&] { find_named(words.front(), command); });
    return command;
}

}  // namespace weirline::stages
