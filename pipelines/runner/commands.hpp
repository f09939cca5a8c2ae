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
constexpr int quota = 75;
constexpr int wrong_pipeline = 78;
constexpr int deadline = 124;
constexpr int signal_base = 128;
}  // namespace exit_code

enum class Progress { live, plain, json, none };

struct RunFlags {
    std::string file;
    std::vector<std::string> settings;  // NAME=VALUE
    std::string shard;
    std::string report_path;
    std::string log_path;
    std::string metrics_address;
    Progress progress = Progress::none;
    std::optional<Duration> interval;
    bool quiet = false;
    bool as_json = false;  // For `status`.
    bool is_trial = false;
    bool is_retry = false;
    bool is_fresh = false;
};

struct SearchFlags {
    std::string question;
    std::size_t top = 5;
    std::string stage;  // By default, the first with a table to search.
    bool as_json = false;
};

int search_table(const Pipeline& pipeline, const SearchFlags& flags);
int run_pipeline(const Pipeline& pipeline, const RunFlags& flags);
int retry_failures(const Pipeline& pipeline, const RunFlags& flags);
// Returns what `dismiss` prints.
std::string dismiss_failures(const Pipeline& pipeline, const FailureChoice& choice);
// `pipeline` was loaded for a survey.
std::string describe_status(const Pipeline& pipeline, const RunFlags& flags);

// All kinds in a line each, or the options of the one named.
std::string describe_kinds(const Registry& registry, const std::string& name);
std::string reference_page(const Registry& registry);

// What `check` prints: every bound in force, and the worst case that they add up to.
std::string describe_bounds(const Pipeline& pipeline);
std::string describe_cap(const StagePlan& stage, const Plan& plan);
std::vector<std::string> bounds_of(const NamedLimit& named);
// As the file names them.
std::vector<std::string> producers_of(const StagePlan& stage, const Plan& plan);
// The file and the flags that name this job in another command, quoted for a shell.
std::string job_arguments(const Pipeline& pipeline, const RunFlags& flags);
// With `quiet`, only what went wrong.
std::string summarise(const Pipeline& pipeline, const Report& report, const RunFlags& flags);
// What `why` prints. Throws std::runtime_error if the file is no report.
std::string explain_report(const std::string& path);
// Mermaid, or else DOT.
std::string draw_pipeline(const Pipeline& pipeline, bool as_dot);
// One of the ready pipelines. Throws std::invalid_argument for an unknown name.
std::string_view starting_file(const std::string& name);
std::vector<std::string> starting_file_names();
// With `is_final` false, it is a line of progress, and speaks of the present.
std::string report_json(const Report& report, const Secrets& secrets, bool is_final = true);

}  // namespace weirline::runner
