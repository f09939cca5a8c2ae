#include <weirline/runner.hpp>
#include <weirline/stages.hpp>

int main(int argc, char** argv) { return weirline::run_command_line(argc, argv, weirline::builtin_stages()); }
