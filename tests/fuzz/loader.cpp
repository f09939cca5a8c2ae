// It only loads. No plan is run, so no program is started and no host is called.

#include "targets.hpp"
#include "yaml/params.hpp"
#include "yaml/parse_yaml.hpp"

#include <weirline/pipeline_file.hpp>
#include <weirline/stages.hpp>
#include <weirline/text.hpp>

#include <algorithm>
#include <filesystem>
#include <sstream>

namespace weirline::fuzz {
namespace {

bool may_lead_out(const Config& config) {
    // The system sees a path only as far as a NUL.
    const std::string path = "/" + config.text.substr(0, config.text.find('\0')) + "/";
    return config.text.starts_with('/') || path.find("/../") != std::string::npos || config.key == "PATH" ||
           std::ranges::any_of(config.children, may_lead_out);
}

// Loading looks at the files that a pipeline names, so they must all lie in the scratch folder.
bool stays_inside(const std::string& text, const LoadOptions& options) try {
    ConfigProblems problems;
    Config root = yaml::parse_yaml(text, problems);
    yaml::Params(root.find("params"), options.params, problems, options.shard).substitute(root);
    return !may_lead_out(root);
} catch (const ConfigError&) {
    return true;  // The loader will get no further.
}

void check_message(const std::string& message) {
    require(!message.empty() && is_utf8(message), "an error is text", message);
    std::istringstream lines(message);
    for (std::string line; std::getline(lines, line);)
        require(line.starts_with("job.yaml:"), "each line of an error names its place", message);
}

bool loads(const std::string& text, const LoadOptions& options) {
    static const Registry registry = builtin_stages();
    if (!stays_inside(text, options)) return false;
    try {
        const Plan plan = load_pipeline("job.yaml", registry, options).plan;
        const std::vector<PlanProblem> problems = find_problems(plan);
        // A survey has no stages where the sources cannot be read twice.
        if (!problems.empty() && !(options.purpose == Purpose::survey && plan.stages.empty()))
            require(false, "what loads is a valid plan", problems.front().message);
        return true;
    } catch (const PipelineError& error) {
        check_message(error.what());
        return false;
    }
}

}  // namespace

bool loader(std::string_view input) {
    namespace fs = std::filesystem;
    if (!fs::exists("sh")) {
        write_file("sh", "");
        fs::permissions("sh", fs::perms::owner_all);
    }
    const std::string text(input);
    write_file("job.yaml", text);
    const bool is_valid = loads(text, {});
    if (is_valid) {
        const std::array<LoadOptions, 4> others{{{.purpose = Purpose::retry},
                                                 {.purpose = Purpose::survey},
                                                 {.trial = Trial{1}},
                                                 {.shard = {1, 2}}}};
        loads(text, others.at(text.size() % others.size()));
    }
    require(std::distance(fs::directory_iterator("."), {}) == 2, "loading makes no file");
    return is_valid;
}

}  // namespace weirline::fuzz
