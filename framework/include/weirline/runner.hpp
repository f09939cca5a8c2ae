#pragma once

#include <weirline/stage_kind.hpp>

namespace weirline {

// The weirline command line, for a program's main(). Returns its exit code. Unlike the rest of the
// library it acts on the whole process: it prints, takes signals and raises the limit on open files.
int run_command_line(int argc, const char* const* argv, const Registry& registry);

}  // namespace weirline
