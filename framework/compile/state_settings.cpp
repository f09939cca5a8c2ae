#include "state_settings.hpp"

#include <weirline/output_file.hpp>
#include <weirline/suggest.hpp>

#include <algorithm>
#include <filesystem>

namespace weirline::compile {
namespace {

namespace fs = std::filesystem;

void list_path(std::string& list, const std::string& path, const Pipeline& pipeline) {
    std::error_code problem;
    const fs::path base = fs::absolute(pipeline.failure_path, problem).parent_path();
    const std::string shown = OutputFile::is_direct(path)
                                  ? "-"
                                  : fs::proximate(fs::absolute(path, problem), base, problem).string();
    list += (list.empty() ? "" : ", ") + pipeline.facts->secrets.hide(problem ? path : shown);
}

std::string dismissed_path_of(const Pipeline& pipeline) {
    constexpr std::string_view ending = ".failed.jsonl";
    const std::string& failures = pipeline.failure_path;
    if (failures.ends_with(ending))
        return failures.substr(0, failures.size() - ending.size()) + ".dismissed.jsonl";
    std::string name = pipeline.plan.name + ".dismissed.jsonl";
    std::ranges::replace(name, '/', '-');
    return OutputFile::is_direct(failures) ? name : fs::path(failures).replace_filename(name).string();
}

}  // namespace

state::Settings state_settings(const Pipeline& pipeline, const std::vector<Stage>& stages,
                               const LoadOptions& options) {
    state::Settings settings{.folder = pipeline.state_folder,
                             .failure_path = pipeline.failure_path,
                             .purpose = options.purpose,
                             .keeps_work = options.keeps_work,
                             .forces = options.forces,
                             .secrets = {pipeline.facts, &pipeline.facts->secrets},
                             .most_items = options.trial ? options.trial->items : std::nullopt,
                             .is_trial = options.trial.has_value(),
                             .shard = options.shard,
                             .checkpoint_wanted = pipeline.facts->checkpoint_wanted,
                             .dismissed_path = dismissed_path_of(pipeline),
                             .memory = pipeline.facts->memory};
    for (const Stage& stage : stages) {
        for (const Limit& limit : stage.plan.options.limits) {
            if (std::ranges::count(settings.limits, limit) == 0) settings.limits.push_back(limit);
        }
    }
    if (const auto [index, count] = options.shard; count > 1) {
        settings.shape.add({"--shard", "", std::to_string(index) + "/" + std::to_string(count),
                            digest_of({std::to_string(index), std::to_string(count)})});
    }
    for (const Stage& stage : stages) {
        settings.shape.merge(stage.shape);
        if (stage.plan.role == Role::source) {
            for (const StageDraft::Path& input : stage.inputs) {
                list_path(settings.job.inputs, input.path, pipeline);
                settings.may_never_end = settings.may_never_end || OutputFile::is_direct(input.path);
            }
        }
        if (stage.plan.role != Role::sink) continue;
        for (const StageDraft::Path& output : stage.outputs) {
            list_path(settings.job.outputs, output.path, pipeline);
            settings.output_paths.push_back(output.path);
        }
    }
    return settings;
}

}  // namespace weirline::compile
