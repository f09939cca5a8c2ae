#define CATCH_CONFIG_RUNNER
#include <catch2/catch.hpp>

#include <csignal>
#include <tuple>

int main(int argc, char** argv) {
    // Tests write to processes that may have ended on purpose.
    std::ignore = std::signal(SIGPIPE, SIG_IGN);
    return Catch::Session().run(argc, argv);
}
