#include "item_plan.hpp"

#include "state/failure_file.hpp"
#include "state/item_gate.hpp"
#include "state/kept_work.hpp"
#include "state/replay.hpp"
#include "state/since_source.hpp"

#include <weirline/detail/plan_checks.hpp>
#include <weirline/detail/state_summary.hpp>
#include <weirline/simple_work.hpp>
#include <weirline/suggest.hpp>

#include <algorithm>

namespace weirline::compile {
namespace {

// Where each stage stands towards the run's items.
class Layout {
public:
    Layout(const Plan& plan, const std::vector<StageSettings>& stages)
        : producers_(stages.size()),
          is_above_(stages.size()),
          makes_items_(stages.size()),
          since_(stages.size()) {
        std::map<std::string, std::size_t> index_of;
        for (std::size_t index = 0; index < stages.size(); ++index) {
            for (const std::string& name : plan.stages[index].from)
                producers_[index].push_back(index_of.at(name));
            index_of.emplace(plan.stages[index].name, index);
        }
        for (std::size_t index = stages.size(); index-- > 0;) {
            const bool is_source = plan.stages[index].role == Role::source;
            makes_items_[index] = stages[index].key || (is_source && !is_above_[index]);
            is_above_[index] = is_above_[index] || makes_items_[index];
            if (const auto& since = stages[index].since) since_[index] = &*since;
            for (const std::size_t producer : producers_[index]) {
                is_above_[producer] = is_above_[producer] || is_above_[index];
                if (since_[index] != nullptr) since_[producer] = since_[index];
            }
        }
    }

    const std::vector<std::size_t>& producers(std::size_t stage) const { return producers_[stage]; }
    // Its inputs are not items yet, nor made of any.
    bool is_above(std::size_t stage) const { return is_above_[stage]; }
    // The `since` that the stage's records will reach, or null.
    const state::Since* since_of(std::size_t stage) const { return since_[stage]; }
    bool makes_items(std::size_t stage) const { return makes_items_[stage]; }

private:
    std::vector<std::vector<std::size_t>> producers_;
    std::vector<bool> is_above_;
    std::vector<bool> makes_items_;
    std::vector<const state::Since*> since_;
};

bool needs_keys(const StageSettings& stage) { return stage.uses_record_key || stage.wants_record_key; }

WorkFactory no_work() {
    return stateless_work([](Call&) { return Step::done; });
}

void make_survey(Plan& plan, const std::vector<StageSettings>& stages, const Settings& settings) {
    const Layout layout(plan, stages);
    const auto run = std::make_shared<const Settings>(settings);
    std::vector<StagePlan> survey;
    StagePlan sink{.name = "(left)", .role = Role::sink, .make_work = no_work()};
    for (std::size_t index = 0; index < stages.size(); ++index) {
        StagePlan& stage = plan.stages[index];
        if (stage.role != Role::source) continue;
        if (!layout.makes_items(index) || !stages[index].can_be_read_again) return plan.stages.clear();
        stage.options = {};
        survey.push_back(stage);
        survey.push_back(state::item_gate({stage.name, stages[index], run}));
        sink.from.push_back(survey.back().name);
    }
    survey.push_back(std::move(sink));
    plan = {.name = plan.name,
            .stages = std::move(survey),
            .options = {.policy = FailurePolicy::partial, .on_failure = [](Failure&) {}},
            .wiring = {.may_achieve_nothing = true}};
}

void add_gates(Plan& plan, const std::vector<StageSettings>& stages,
               const std::shared_ptr<state::RunStateSource>& states, const Settings& settings) {
    const Layout layout(plan, stages);
    const auto run = std::make_shared<const Settings>(settings);
    std::vector<StagePlan> all;
    for (std::size_t index = 0; index < stages.size(); ++index) {
        StagePlan& stage = all.emplace_back(plan.stages[index]);
        for (std::size_t place = 0; place < stage.from.size(); ++place) {
            if (layout.makes_items(layout.producers(index)[place]))
                stage.from[place] = state::gate_name(stage.from[place]);
        }
        if (!layout.makes_items(index)) continue;
        const bool is_source = stage.role == Role::source;
        const bool ends_by_itself = is_source && stage.wiring.most_items < no_bound;
        all.push_back(state::item_gate({stage.name, stages[index], run, states,
                                        ends_by_itself ? no_bound : settings.most_items.value_or(no_bound),
                                        is_source, stage.acknowledges}));
    }
    plan.stages = std::move(all);
}

// Notes the stages that make items, and those that then ask a service for the item itself.
void describe_items(const Plan& plan, const std::vector<StageSettings>& stages, Settings& settings) {
    const Layout layout(plan, stages);
    std::vector<bool> gives_whole_items(stages.size());
    settings.sources = {""};  // The replay comes first, and a gate after each stage that makes items.
    for (std::size_t index = 0; index < stages.size(); ++index) {
        const StagePlan& stage = plan.stages[index];
        const StageSettings& own = stages[index];
        const bool takes_whole_items = std::ranges::all_of(
            layout.producers(index), [&](std::size_t producer) { return gives_whole_items[producer]; });
        gives_whole_items[index] =
            layout.makes_items(index) || (!layout.is_above(index) && takes_whole_items &&
                                          stage.shape == Shape::one_to_one && !stage.host_of);
        if (own.says_gone && takes_whole_items) settings.says_gone[stage.name] = own.says_gone;
        for (const std::string& option : own.changeable_options)
            settings.changeable.emplace(stage.name, option);
        settings.sources.push_back(stage.role == Role::source ? stage.name : "");
        if (!layout.makes_items(index)) continue;
        settings.sources.emplace_back();
        settings.item_makers[stage.name] = own;
        if (own.refresh)
            settings.shortest_refresh = std::min(*own.refresh, settings.shortest_refresh.value_or(forever));
    }
}

// A run without a state gets a temporary one if it has to know which records are whose.
bool needs_state(const std::vector<StageSettings>& stages, const Settings& settings) {
    const bool has_key =
        std::ranges::any_of(stages, [](const StageSettings& own) { return own.key.has_value(); });
    return !settings.is_temporary() || settings.purpose == Purpose::retry ||
           std::ranges::any_of(stages, &StageSettings::needs_state) ||
           (has_key && !settings.is_trial && !settings.acknowledges);
}

StageSettings with_documents_decided(StageSettings own, const Settings& settings) {
    using When = OutputRules::ItemDocuments;
    When& when = own.rules.item_documents;
    if (when == When::below_queue) when = settings.acknowledges ? When::always : When::never;
    if (when == When::always) own.rules.documents = OutputRules::Documents::shared;
    return own;
}

// A source's failed call may hide further items, so only a run can make up for it.
bool has_unfetched_items(const Plan& plan, const std::vector<StageSettings>& stages,
                         const Settings& settings) {
    for (std::size_t index = 0; index < stages.size(); ++index) {
        if (!stages[index].fetches_items) continue;
        const auto state = settings.is_temporary() ? std::nullopt : summarise_state(settings.folder);
        if (!state || state->failed_records.contains(plan.stages[index].name)) return true;
    }
    return false;
}

std::map<std::string, state::Entrance> entrances_of(const Plan& plan,
                                                    const std::vector<StageSettings>& stages) {
    const Layout layout(plan, stages);
    std::map<std::string, state::Entrance> entrances;
    for (std::size_t index = 0; index < stages.size(); ++index) {
        const std::string& name = plan.stages[index].name;
        entrances[name] = {layout.makes_items(index) ? state::gate_name(name) : name,
                           plan.stages[index].role == Role::source, layout.is_above(index)};
    }
    return entrances;
}

template <class Add>
void check_since(const Layout& layout, std::size_t index, const StageSettings& own, const Add& add) {
    if (own.since && !own.key) add("since", R"(has "since" but no "key")");
    if (own.since && own.refresh)
        add("since", R"(has "since", so an old item is not listed, and "refresh" could not run it again)");
    if (own.uses_since && layout.since_of(index) == nullptr)
        add("", R"(uses {{@since}}, and no stage at or below it has "since")");
    for (const std::size_t producer : layout.producers(index)) {
        if (layout.since_of(index) != nullptr && layout.since_of(producer) != layout.since_of(index))
            add("since", R"(shares its source with another "since"; give each a source of its own)");
    }
}

}  // namespace

std::vector<PlanProblem> find_item_problems(const Plan& plan, const std::vector<StageSettings>& stages) {
    const Layout layout(plan, stages);
    std::vector<PlanProblem> problems;
    for (std::size_t index = 0; index < stages.size(); ++index) {
        const StageSettings& own = stages[index];
        const auto add = [&](const char* key, const std::string& message) {
            problems.push_back({index, key, "stage " + in_quotes(plan.stages[index].name) + " " + message});
        };
        if (own.key && plan.stages[index].role == Role::sink)
            add("key", "is a sink, so no records leave it to have a \"key\"");
        for (const std::size_t part :
             plan.stages[index].gathers.empty() ? std::vector<std::size_t>() : gathered_stages(plan, index)) {
            if (stages[part].key)
                add("of", "cannot join the records of " + in_quotes(plan.stages[part].name) +
                              R"(, which its "key" makes items of their own)");
        }
        if (own.version && !layout.makes_items(index)) add("version", "has a \"version\" but no \"key\"");
        if (own.refresh && !layout.makes_items(index))
            add("refresh", R"(makes no items; "refresh" belongs to a source, or to the stage with "key")");
        check_since(layout, index, own, add);
        if (own.uses_record_key && layout.is_above(index))
            add("", "cannot use {{@key}}, which only the stages below the one with \"key\" have");
        for (const std::size_t producer : layout.producers(index)) {
            const std::string name = in_quotes(plan.stages[producer].name);
            if (layout.is_above(index) && layout.makes_items(producer)) {
                add("key", "leads to a \"key\", but the records of " + name + " are items already");
            } else if (!layout.is_above(index) && layout.is_above(producer) &&
                       !layout.makes_items(producer)) {
                add("from", "takes from " + name +
                                ", whose records have not passed a stage with \"key\" and would come again "
                                "in every run; give this branch a \"key\" too");
            }
        }
    }
    return problems;
}

Settings completed(Settings settings, const Plan& plan, const std::vector<StageSettings>& stages) {
    settings.acknowledges = std::ranges::any_of(plan.stages, &StagePlan::acknowledges);
    settings.may_never_end = settings.may_never_end || settings.acknowledges;
    settings.is_partial = plan.options.policy == FailurePolicy::partial;
    settings.is_ordered =
        plan.options.ordered ||
        std::ranges::any_of(plan.stages, [](const StagePlan& stage) { return stage.options.ordered; });
    settings.gives_keys = std::ranges::any_of(stages, needs_keys);
    // A run that replaces a file takes the place of the run before it, whatever that has read.
    if (std::ranges::any_of(stages, [](const StageSettings& own) {
            return own.rules.rolls_back && !own.rules.retention.append;
        }))
        settings.job.inputs.clear();
    settings.swaps_at_start =
        settings.acknowledges || std::ranges::any_of(stages, &StageSettings::is_durable_sink);
    // Under the other policies an item with a failure is not done, so a run is what retries it.
    if (settings.purpose == Purpose::retry && !settings.is_partial) settings.purpose = Purpose::run;
    if (settings.purpose == Purpose::retry && has_unfetched_items(plan, stages, settings)) {
        settings.purpose = Purpose::run;
        settings.retries_all = true;
    }
    describe_items(plan, stages, settings);
    return settings;
}

void add_item_stages(Plan& plan, const std::vector<StageSettings>& stages, const Settings& settings) {
    if (settings.purpose == Purpose::survey) return make_survey(plan, stages, settings);
    const bool retries = settings.purpose == Purpose::retry;
    const auto states =
        needs_state(stages, settings) ? std::make_shared<state::RunStateSource>(settings) : nullptr;

    const Layout layout(plan, stages);
    bool needs_gates = states || settings.shard.count > 1;
    plan.wiring.shards = settings.shard.count;
    for (std::size_t index = 0; index < stages.size(); ++index) {
        StagePlan& stage = plan.stages[index];
        const StageSettings& own = stages[index];
        const bool has_stateless_work =
            own.is_durable_sink && !own.needs_state && settings.is_temporary() && !retries;
        if (states && own.make_sink && !has_stateless_work)
            stage.make_work = state::kept_sink(stage, with_documents_decided(own, settings), states);
        if (states && own.fetches_items) state::provide_known_items(stage, own, states);
        if (needs_keys(own)) state::provide_keys(stage);
        if (stage.role == Role::source && layout.makes_items(index) && settings.shard.count == 1)
            stage.wiring.most_items = settings.most_items.value_or(no_bound);
        if (const state::Since* since = layout.since_of(index);
            since != nullptr && stage.role == Role::source)
            state::provide_cursors(stage, since->first, own.uses_since, states);
        if (retries && stage.role == Role::source) stage.make_work = no_work();
        needs_gates = needs_gates || own.key || own.version || own.refresh || needs_keys(own);
    }
    auto entrances = entrances_of(plan, stages);
    if (needs_gates) add_gates(plan, stages, states, settings);
    plan.wiring.make_failure_work = states ? state::kept_failures(states) : state::failure_file(settings);
    if (!states) return;
    plan.wiring.keeps_state = true;
    plan.wiring.may_achieve_nothing = retries;
    plan.stages.insert(plan.stages.begin(), state::replay_source(std::move(entrances), settings, states));
}

}  // namespace weirline::compile
