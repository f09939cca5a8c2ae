#pragma once

#include <weirline/dismiss.hpp>
#include <weirline/graph.hpp>
#include <weirline/purpose.hpp>
#include <weirline/shard.hpp>
#include <weirline/stage_kind.hpp>

#include <map>
#include <memory>
#include <stdexcept>
#include <string>

namespace weirline {

// A run that prints its records, and touches no output or state.
struct Trial {
    std::optional<std::size_t> items{};  // The most from each source, or from the stages with a `key`.
    std::string until{};  // The stage whose outputs are printed. By default, the sinks' inputs.
};

struct LoadOptions {
    // These override the file's `params`.
    std::map<std::string, std::string> params{};
    // Files that the caller will write, such as a report, which the pipeline must leave alone.
    std::vector<std::string> other_outputs{};
    // Limits of the host's, which stages may name in `limit`. One takes the place of the file's entry of
    // the same name, so that many runs share it.
    std::vector<Limit> limits{};
    Purpose purpose = Purpose::run;
    std::optional<Trial> trial{};
    bool shows_progress = false;
    Shard shard{};
    bool keeps_work = false;  // A changed pipeline goes on with the state, and with what is done.
    bool forces = false;      // A large prune, or the swap of a fresh run with many failures, goes ahead.
    bool is_offline = false;  // Only caches answer, and every other call to a service fails.
};

// An entry of the file's `limits`.
struct NamedLimit {
    Limit limit;
    std::string per{};  // "host", a template, or empty.
};

struct Pipeline {
    Plan plan;
    std::string failure_path;
    std::shared_ptr<const PipelineFacts> facts;
    std::vector<NamedLimit> limits{};
    // What is valid, and probably not meant.
    std::vector<std::string> warnings{};
    std::string state_folder{};  // Empty if it has none.
    bool reads_standard_input = false;
    // Gives up on standing failures. Throws StageError.
    std::function<Dismissal(const FailureChoice&)> dismiss{};
    std::vector<SearchStage> search{};
};

// Its message has a line of the form `file:line:column: what is wrong` for each problem.
class PipelineError : public std::runtime_error {
public:
    using std::runtime_error::runtime_error;
};

// Reads no input and touches no output. Throws PipelineError for a wrong file, and
// std::invalid_argument for a param that the file neither declares nor uses.
Pipeline load_pipeline(const std::string& path, const Registry& registry, const LoadOptions& options = {});

// A JSON Schema of pipeline files, for editors.
Json pipeline_schema(const Registry& registry);

struct StateOptions {
    std::string folder{};
    // The stage whose outputs are the items, with templates for their `key` and `version`, as in a pipeline
    // file. Without one, each source's records are the items, and are known by their content.
    std::string items_from{};
    std::string key{};
    std::string version{};
    std::optional<Duration> refresh{};
    std::string failure_path{};  // By default the folder's name, with ".failed.jsonl".
    Purpose purpose = Purpose::run;
    bool keeps_work = false;
    bool forces = false;
};

// Gives a typed graph a state, so that each run does only what is new, changed or unfinished. Call it before
// add_stages(). All its items must be Records, and it takes no `on_failure`. The state cannot see into a
// body, so after changing one, run once with Purpose::fresh. Outputs from add_stages() are exactly-once, and
// a sink()'s body is called at least once.
void use_state(Graph& graph, StateOptions options);

// Adds stages to a typed graph, and returns the flow of the last. `stages` is YAML: one entry of a file's
// "stages", or a list of them. The first takes from `input`, or is a source. They throw as load_pipeline().
Flow<Record> add_stages(const Flow<Record>& input, const std::string& stages, const Registry& registry,
                        const LoadOptions& options = {});
Flow<Record> add_stages(Graph& graph, const std::string& stages, const Registry& registry,
                        const LoadOptions& options = {});

}  // namespace weirline
