#include <weirline/runner.hpp>
#include <weirline/stages.hpp>

int main(int argc, char** argv) {
    weirline::Registry registry = weirline::builtin_stages();
    registry.kinds.push_back(weirline::define_map("measure", "Adds `bytes`.", [](weirline::Record record) {
        record.set("bytes", record.at(weirline::FieldPath("text")).text().size());
        return record;
    }));
    return weirline::run_command_line(argc, argv, registry);
}
