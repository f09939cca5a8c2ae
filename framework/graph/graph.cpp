#include <weirline/detail/run.hpp>
#include <weirline/graph.hpp>
#include <weirline/suggest.hpp>

#include <algorithm>

namespace weirline {

Graph::Graph(RunOptions options) : plan_(std::make_shared<Plan>()) { plan_->options = std::move(options); }

Graph Graph::from(Plan plan) {
    Graph graph;
    *graph.plan_ = std::move(plan);
    return graph;
}

StagePlan& Graph::find(const std::string& name, std::optional<Role> role) const {
    std::vector<std::string> names;
    for (StagePlan& stage : plan_->stages) {
        if (stage.role != role.value_or(stage.role)) continue;
        if (names.emplace_back(stage.name) == name) return stage;
    }
    const std::string what = !role ? "stage" : role == Role::source ? "source" : "sink";
    throw std::invalid_argument("no " + what + " is named " + in_quotes(name) + did_you_mean(name, names));
}

std::string Graph::last_part_of(const std::string& stage) const {
    const std::string& name = find(stage, std::nullopt).name;
    const auto part =
        std::ranges::find(plan_->stages, name, [](const StagePlan& stage) { return stage.wiring.part_of; });
    return part == plan_->stages.end() ? name : part->name;
}

void Graph::replace(StagePlan stage) {
    StagePlan& old = find(stage.name, stage.role);
    detail::Joint{plan_, old.from, old.when, old.otherwise}.connect(stage);
    old = std::move(stage);
}

Report Graph::run(const std::stop_token& cancel) const {
    Report report = Run(*plan_).drive(cancel);
    throw_if_failed(report);
    return report;
}

}  // namespace weirline
