#include "many_machines.hpp"

#include <weirline/output_file.hpp>
#include <weirline/suggest.hpp>

#include <algorithm>

namespace weirline::yaml {

void share_rates(const Config* limits, const Registry& registry, std::vector<NamedLimit>& named,
                 ConfigProblems& problems) {
    for (NamedLimit& one : named) {
        LimitOptions options = one.limit.options();
        const Config* entry = limits == nullptr ? nullptr : limits->find(options.name);
        const Config* shared = entry == nullptr ? nullptr : entry->find("shared");
        // So that a param can switch it off.
        if (shared == nullptr ||
            (shared->children.empty() && (shared->text.empty() || shared->text == "none")))
            continue;
        problems.attempt([&] {
            if (entry->find("rate") == nullptr)
                throw ConfigError(*shared,
                                  R"("shared" needs a "rate"; "max_pending" bounds a group's calls)");
            if (!registry.share_rate) throw ConfigError(*shared, "this program cannot share a rate");
            if (!options.rate) return;
            options.sharing = registry.share_rate(*shared, options);
            one.limit = detail::counted_at(one.limit, Limit(options));
        });
    }
}

void check_acknowledging(const Plan& plan, const std::vector<LoadedStage>& stages, bool has_state,
                         ConfigProblems& problems) {
    const auto source = std::ranges::find_if(plan.stages, &StagePlan::acknowledges);
    if (source == plan.stages.end()) return;
    for (const LoadedStage& stage : stages) {
        if (stage.items.make_sink && !has_state) {
            problems.add(stage.entry->position,
                         "stage " + in_quotes(stage.plan.name) +
                             R"( needs the pipeline to have a "state", or a crash would lose what )" +
                             in_quotes(source->name) + " has acknowledged");
        }
        if (stage.plan.acknowledges && plan.options.policy != FailurePolicy::partial) {
            problems.add(
                stage.entry->position,
                "stage " + in_quotes(stage.plan.name) +
                    R"( acknowledges one message at a time, so the policy must be "partial"; "abort_above" stops a run that fails too much)");
        }
    }
}

void check_sharding(const std::vector<LoadedStage>& stages, std::vector<StageDraft::Path> own,
                    ConfigProblems& problems) {
    for (const LoadedStage& stage : stages) {
        if (stage.plan.role == Role::sink) own.insert(own.end(), stage.outputs.begin(), stage.outputs.end());
        if (stage.plan.acknowledges)
            problems.add(stage.entry->position, "--shard cannot split " + in_quotes(stage.plan.name) +
                                                    ", whose readers share its messages already");
    }
    for (const StageDraft::Path& path : own) {
        if (!path.names_shard && !OutputFile::is_direct(path.path))
            problems.add(path.position,
                         in_quotes(path.path) + " needs ${shard} in it, or every shard would write there");
    }
}

std::string fingerprint_of(const std::vector<LoadedStage>& stages) {
    detail::Digest all{};
    for (const LoadedStage& stage : stages) {
        if (stage.plan.role != Role::sink) all = stage.shape.fingerprint(all);
    }
    return detail::to_hex(all);
}

}  // namespace weirline::yaml
