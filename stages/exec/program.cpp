#include "exec/program.hpp"

#include <weirline/suggest.hpp>

#include <sysexits.h>

#include <bit>

namespace weirline::stages {

Command Program::command_for(const Record& record) const {
    Command command{path, {name}, environment};
    for (const Template& argument : arguments) {
        if (command.arguments.emplace_back(argument.render(record)).find('\0') != std::string::npos)
            throw StageError("exec", "an argument of " + in_quotes(name) + " would hold a NUL character");
    }
    return command;
}

std::string Program::tell(const std::string& what, const Subprocess& child) const {
    // Secrets are hidden first, because one that is cut in two would not be recognised.
    const std::string words = last_words(facts->secrets.hide(child.error_tail()));
    return in_quotes(name) + " " + what + (words.empty() ? "" : ": " + words);
}

StageError Program::exit_error(const Subprocess& child, const std::string& detail) const {
    return {"exec", tell(describe(child.status()) + detail, child),
            child.status().code == EX_TEMPFAIL ? Severity::transient : Severity::permanent};
}

void Program::check_size(std::size_t bytes) const {
    if (bytes <= max_size.count) return;
    throw StageError("too_large",
                     "the output of " + in_quotes(name) + " is larger than max_size, " + to_string(max_size));
}

bool hold_output(Call& call, std::size_t bytes) {
    return bytes <= kibibytes(256).count || call.hold(std::bit_ceil(bytes));
}

}  // namespace weirline::stages
