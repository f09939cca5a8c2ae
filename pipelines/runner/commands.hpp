#pragma once

#include <weirline/pipeline_file.hpp>
#include <weirline/report.hpp>

#include <string>

namespace weirline::runner {

namespace exit_code {
constexpr int ok = 0;
constexpr int failed = 1;
constexpr int partial = 2;
constexpr int usage = 64;
constexpr int wrong_pipeline = 78;
constexpr int deadline = 124;
constexpr int signal_base = 128;
}  // namespace exit_code

struct RunFlags {
    std::string report_path;
    bool quiet = false;
};

int run_pipeline(const Pipeline& pipeline, const RunFlags& flags);
int retry_failures(const Pipeline& pipeline, const RunFlags& flags);
// For --fresh without a state. With one, the sinks do it under the state's lock.
void set_outputs_aside(const Pipeline& pipeline);
// `pipeline` was loaded for a survey.
std::string describe_status(const Pipeline& pipeline);

// All kinds in a line each, or the options of the one named.
std::string describe_kinds(const Registry& registry, const std::string& name);
std::string reference_page(const Registry& registry);

// What `check` prints: every bound in force, and the worst case that they add up to.
std::string describe_bounds(const Pipeline& pipeline);
// With `quiet`, only what went wrong.
std::string summarise(const Pipeline& pipeline, const Report& report, bool quiet);
std::string report_json(const Report& report, const Secrets& secrets);

}  // namespace weirline::runner
