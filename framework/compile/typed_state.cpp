// A state for a graph that was built in C++. Its stages get the same passes as those of a pipeline file.

#include "checks.hpp"
#include "compile.hpp"

#include <weirline/suggest.hpp>

namespace weirline {
namespace {

using compile::Stage;

Stage declared_stage(const StagePlan& plan) {
    if (plan.wiring.declaration) {
        Stage stage = static_cast<const compile::Declaration*>(plan.wiring.declaration.get())->stage;
        stage.plan = plan;
        return stage;
    }
    const std::string name = "stage " + in_quotes(plan.name);
    if (plan.wiring.answers_requests)
        throw std::invalid_argument(name + " answers requests, which a state cannot keep");
    const std::type_info* const type = plan.wiring.output_type;
    if (plan.role != Role::sink && type != nullptr && *type != typeid(Record))
        throw std::invalid_argument(name + " gives " + detail::name_of(*type) +
                                    ", and a graph with a state needs Records");
    Stage stage{plan};
    // A failure is stored for its retry, and a body may have moved from its record.
    stage.plan.wiring.copies_input =
        plan.role != Role::source && plan.shape != Shape::batch && plan.gathers.empty();
    std::string wiring = plan.kind;
    for (const std::string& producer : plan.from) wiring += " " + in_quotes(producer);
    stage.shape.add({plan.name, "", wiring, digest_of({wiring})});
    return stage;
}

void name_items(std::vector<Stage>& stages, const StateOptions& options) {
    if (options.items_from.empty() && options.key.empty() && options.version.empty() && !options.refresh)
        return;
    const auto stage =
        std::ranges::find(stages, options.items_from, [](const Stage& one) { return one.plan.name; });
    if (stage == stages.end())
        throw std::invalid_argument("items_from must name a stage, and is " + in_quotes(options.items_from));
    const auto set = [&](const char* option, const std::string& text, std::optional<Template>& setting) {
        if (text.empty()) return;
        setting.emplace(text);
        stage->shape.add({stage->plan.name, option, text, digest_of({text})});
    };
    set("key", options.key, stage->items.key);
    set("version", options.version, stage->items.version);
    if (options.refresh) stage->items.refresh = options.refresh;
}

Plan with_state(Plan plan, const StateOptions& options) {
    std::vector<Stage> stages;
    std::set<PipelineFacts*> loaded_facts;
    const auto facts = std::make_shared<PipelineFacts>();
    facts->memory = plan.options.memory;
    for (StagePlan& stage : plan.stages) {
        if (const void* const declaration = stage.wiring.declaration.get()) {
            PipelineFacts& own = *static_cast<const compile::Declaration*>(declaration)->facts;
            if (loaded_facts.insert(&own).second) facts->secrets.merge(own.secrets);
            own.state_folder = options.folder;
            own.is_fresh = options.purpose == Purpose::fresh;
            own.checkpoint_wanted = facts->checkpoint_wanted;
        }
        stage = stages.emplace_back(declared_stage(stage)).plan;
    }
    name_items(stages, options);
    for (const PlanProblem& problem : compile::find_all_problems(plan, stages))
        throw std::invalid_argument(problem.message);

    Pipeline pipeline{std::move(plan),
                      options.failure_path.empty() ? options.folder + ".failed.jsonl" : options.failure_path,
                      facts};
    pipeline.state_folder = options.folder;
    compile::run_passes(
        pipeline, *facts, std::move(stages),
        {.purpose = options.purpose, .keeps_work = options.keeps_work, .forces = options.forces},
        std::nullopt);
    for (PipelineFacts* own : loaded_facts) {
        own->keeps_state = true;
        own->fingerprint = facts->fingerprint;
        own->sources_of_items = facts->sources_of_items;
    }
    return std::move(pipeline.plan);
}

}  // namespace

void use_state(Graph& graph, StateOptions options) {
    while (options.folder.size() > 1 && options.folder.ends_with('/')) options.folder.pop_back();
    if (options.folder.empty()) throw std::invalid_argument("a state needs a folder");
    Plan& plan = *graph.joint().plan;
    if (plan.wiring.keeps_state) throw std::invalid_argument("the graph has a state already");
    plan.wiring.compile = [options = std::move(options)](Plan built) {
        return with_state(std::move(built), options);
    };
}

}  // namespace weirline
