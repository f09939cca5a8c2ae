#include <weirline/flow.hpp>
#include <weirline/suggest.hpp>

#include <algorithm>

namespace weirline::detail {

void Joint::connect(StagePlan& stage) const {
    stage.from = from;
    if (when) stage.when = when;
    stage.otherwise = stage.otherwise || otherwise;
}

Joint Joint::then(StagePlan stage) const {
    connect(stage);
    if (stage.options.blocking) stage.execution = Execution::blocking;
    plan->stages.push_back(std::move(stage));
    return {plan, {plan->stages.back().name}};
}

Joint Joint::merge(const Joint& other) const {
    if (plan != other.plan) throw std::invalid_argument("flows of two graphs cannot be merged");
    if (when || otherwise || other.when || other.otherwise)
        throw std::invalid_argument("a branch needs a stage of its own before it is merged");
    Joint both = *this;
    both.from.insert(both.from.end(), other.from.begin(), other.from.end());
    return both;
}

void Joint::add_condition(Condition condition) {
    if (otherwise) throw std::invalid_argument("an otherwise() branch takes no when(); use filter()");
    when = [earlier = std::move(when), condition = std::move(condition)]() -> Condition {
        if (!earlier) return condition;
        return [first = earlier(), condition](const Value& item, const std::stop_token& stop) {
            return first(item, stop) && condition(item, stop);
        };
    };
}

void Joint::make_otherwise() {
    if (when) throw std::invalid_argument("call otherwise() on the flow that when() was called on");
    otherwise = true;
}

void Joint::size_by(const std::function<std::size_t(const Value&)>& size_of) const {
    for (StagePlan& stage : plan->stages) {
        if (std::ranges::count(from, stage.name) > 0) stage.size_of = size_of;
    }
}

void Joint::respond(std::string name, const std::shared_ptr<InletQueue>& inlet) const {
    const auto source = std::ranges::find_if(
        plan->stages, [&](const StagePlan& stage) { return stage.wiring.port == inlet; });
    const std::string which = "the inlet " + in_quotes(inlet->name());
    if (source == plan->stages.end()) throw std::invalid_argument(which + " belongs to another graph");
    if (std::exchange(source->wants_settled, true))
        throw std::invalid_argument(which + " has a responder already; merge the flows that answer it");
    StagePlan sink = InletQueue::responder_for(inlet, source - plan->stages.begin());
    sink.name = std::move(name);

    for (const StagePlan& stage : plan->stages) {
        if (std::ranges::count(from, stage.name) > 0)
            sink.options.priority = std::max(sink.options.priority, stage.options.priority);
    }
    then(std::move(sink));
    plan->wiring.may_achieve_nothing = true;
}

WorkFactory for_one_run(WorkFactory make_work) {
    return [make_work = std::move(make_work), is_used = std::make_shared<std::atomic<bool>>()] {
        if (is_used->exchange(true))
            throw StageError("misuse",
                             "an earlier run has moved its items out; give it an lvalue to run it again");
        return make_work();
    };
}

}  // namespace weirline::detail
