#include "load_stage.hpp"

#include "lint.hpp"
#include "paths.hpp"
#include "shape.hpp"

#include <weirline/suggest.hpp>

#include <algorithm>

namespace weirline::yaml {
namespace {

bool declares(const std::vector<OptionInfo>& options, const std::string& name) {
    return std::ranges::count(options, name, &OptionInfo::name) > 0;
}

bool mentions(const Config& config, const std::string& name) try {
    return std::ranges::any_of(config.children, [&](const Config& child) { return mentions(child, name); }) ||
           (config.text.find(name) != std::string::npos &&
            std::ranges::count(Template(config.text).names(), name) > 0);
} catch (const std::invalid_argument&) {
    return false;  // It is no template.
}

// Only where a secret may stand, since a shell script or a request's body may well hold a $NAME.
std::vector<std::string> warn_of_unfilled_names(const StageKind& kind, const Config& options) {
    std::vector<std::string> warnings;
    for (const OptionInfo& option : kind.options) {
        const Config* given = options.find(option.name);
        if (given == nullptr || option.rules.secrecy == Secrecy::none) continue;
        if (const std::string name = single_braced_field_in(given->text);
            !name.empty() && option.name == "url") {
            warnings.emplace_back("{").append(name).append("} in \"url\" stays as it is; write {{" + name +
                                                           "}} for the field");
        }
        for (const std::string& name : bare_variables_in(*given)) {
            warnings.emplace_back("$")
                .append(name)
                .append(" in " + in_quotes(option.name))
                .append(" stays as it is; write ${" + name + "} for the variable");
        }
    }
    return warnings;
}

std::vector<compile::Stage> with_lister(compile::Stage stage, StageDraft::ItemFetching fetching) {
    compile::Stage lister{{.name = stage.plan.name + " (list)",
                           .kind = stage.plan.kind,
                           .role = Role::source,
                           .shape = Shape::one_to_many,
                           .execution = Execution::blocking,
                           .make_work = std::move(fetching.lister),
                           .wants_settled = true,
                           .wiring = {.is_hidden = true}},
                          stage.position};
    stage.plan.from = {lister.plan.name};
    stage.items.key = std::move(fetching.key);
    stage.items.version = std::move(fetching.version);
    stage.items.fetches_items = true;
    return {std::move(lister), std::move(stage)};
}

}  // namespace

const StageKind* StageLoader::find_kind(std::string_view name) const {
    const auto found = std::ranges::find(registry_.kinds, name, &StageKind::name);
    return found == registry_.kinds.end() ? nullptr : &*found;
}

const StageKind* StageLoader::kind_of(const Config& entry) {
    const StageKind* kind = find_kind(entry.text);
    for (const Config& child : entry.children) {
        const StageKind* named = find_kind(child.key);
        if (named != nullptr && kind != nullptr) {
            problems_.add(child.key_position, "a stage has one kind, and this one is already " +
                                                  in_quotes(kind->name) +
                                                  "; start the next stage with \"- \"");
            return nullptr;
        }
        if (named != nullptr) kind = named;
    }
    if (kind != nullptr || entry.faulty) return kind;

    std::vector<std::string> names;
    std::string all;
    for (const StageKind& known : registry_.kinds)
        all += (all.empty() ? "" : ", ") + names.emplace_back(known.name);
    const OptionSet<StageKeys> shared = stage_keys();
    const auto unknown = std::ranges::find_if(
        entry.children, [&](const Config& child) { return !declares(shared.info(), child.key); });
    const bool has_key = unknown != entry.children.end();
    const std::string& typed = has_key ? unknown->key : entry.text;
    const std::string hint = did_you_mean(typed, names);
    problems_.add(has_key ? unknown->key_position : entry.position,
                  (typed.empty() ? "this stage has no kind" : "unknown kind of stage " + in_quotes(typed)) +
                      (hint.empty() ? "; the kinds are " + all : hint));
    return nullptr;
}

// The commonest slip is a key on the wrong side of the kind's braces or indentation.
void StageLoader::move_misplaced_keys(const StageKind& kind, Config& options, Config& shared) {
    const std::vector<OptionInfo> shared_info = stage_keys().info();
    std::erase_if(options.children, [&](const Config& child) {
        if (declares(kind.options, child.key) || !declares(shared_info, child.key)) return false;
        problems_.add(child.key_position, in_quotes(child.key) + " belongs beside " + in_quotes(kind.name) +
                                              ", not among its options");
        return true;
    });
    std::erase_if(shared.children, [&](const Config& child) {
        if (declares(shared_info, child.key) || !declares(kind.options, child.key)) return false;
        problems_.add(child.key_position, in_quotes(child.key) + " is an option of " + in_quotes(kind.name) +
                                              "; put it inside the braces, or indent it further");
        if (options.kind == Config::Kind::null) options.kind = Config::Kind::map;
        options.children.push_back(child);
        return true;
    });
}

StagePlan StageLoader::read_shared_keys(const StageKind& kind, const Config& shared, StageKeys& keys) {
    const std::size_t number = ++kinds_seen_[kind.name];
    StagePlan plan{.name = number == 1 ? kind.name : kind.name + "-" + std::to_string(number),
                   .kind = kind.name,
                   .role = kind.role};
    if (const Config* name = shared.find("name"); name != nullptr && !name->text.empty())
        plan.name = name->text;

    problems_.attempt([&] { stage_keys().read(shared, keys, "stage " + in_quotes(plan.name)); });
    plan.options = static_cast<const StageOptions&>(keys);
    plan.options.rate = keys.pacing.rate;
    plan.cost_of = keys.pacing.cost;
    if (keys.from) {
        plan.from = *keys.from;
    } else if (previous_ && kind.role != Role::source) {
        plan.from = {*previous_};
    }
    previous_ = plan.name;

    plan.otherwise = keys.when && keys.when->text == "otherwise";
    if (keys.when && !plan.otherwise) {
        // Even a wrong expression makes this a branch, so that its siblings are not blamed.
        plan.when = [] { return Condition(); };
        problems_.attempt([&] {
            if (!registry_.compile_condition)
                throw ConfigError(*keys.when, "this program has no expressions");
            plan.when = registry_.compile_condition(*keys.when);
        });
    }
    return plan;
}

void StageLoader::attach_limit(const Config& name, StagePlan& plan) const {
    if (name.kind != Config::Kind::scalar) reject(name, R"(the name of an entry of "limits")");
    std::vector<std::string> names;
    for (const auto& [limit, per] : limits_) {
        if (names.emplace_back(limit.options().name) != name.text) continue;
        if (per == "host" && !plan.host_of) {
            throw ConfigError(name, "the limit " + in_quotes(name.text) + " is per host, and stage " +
                                        in_quotes(plan.name) + R"( calls none; give "per" a field)");
        }
        plan.options.limits.push_back(per == "host" ? limit.per<Value>(plan.host_of) : limit);
        return;
    }
    throw ConfigError(
        name, R"("limits" has no entry named )" + in_quotes(name.text) + did_you_mean(name.text, names));
}

// With the usual buffer, the threads of such a chain spend a third of their time on waking each other.
void StageLoader::note_quick(StagePlan& plan, const Config& shared) {
    constexpr Buffer quick_buffer{1024, mebibytes(4)};
    const auto is_quick = [this](const std::string& name) { return quick_stages_.contains(name); };
    if (plan.options.rate || !plan.options.limits.empty() || !std::ranges::all_of(plan.from, is_quick))
        return;
    quick_stages_.insert(plan.name);
    if (plan.role != Role::source && shared.find("buffer") == nullptr) plan.options.buffer = quick_buffer;
}

std::vector<compile::Stage> StageLoader::load(const Config& entry) {
    const StageKind* kind = kind_of(entry);
    if (kind == nullptr) return {};

    Config options;
    options.position = entry.position;
    options.key_position = entry.position;
    Config shared;
    shared.kind = Config::Kind::map;
    for (const Config& child : entry.children)
        (child.key == kind->name ? options : shared.children.emplace_back()) = child;
    move_misplaced_keys(*kind, options, shared);
    prepare_paths(options, problems_);

    StageKeys keys;
    StageDraft draft{read_shared_keys(*kind, shared, keys), options, shared, facts_, problems_};
    draft.compile_formula = [this](const Config& expression) {
        if (!registry_.compile_formula) throw ConfigError(expression, "this program has no expressions");
        return registry_.compile_formula(expression);
    };
    if (!problems_.attempt([&] { kind->build(draft); })) {
        // Whether it calls a host is not known, so its limits are not blamed for that.
        draft.plan.host_of = [](const Value&) { return std::string(); };
    }
    const bool uses_record_key = mentions(options, "@key");
    if (uses_record_key && draft.plan.host_of) {
        // The host is asked for before the record has its key.
        draft.plan.host_of = [host_of = draft.plan.host_of](const Value& input) {
            Value keyed = input.copy();
            keyed.as<Record>().key = std::make_shared<const std::string>("key");
            return host_of(keyed);
        };
    }
    for (const Config& name : keys.limit_names) problems_.attempt([&] { attach_limit(name, draft.plan); });
    if (facts_->is_offline && draft.plan.host_of) {
        // No call will be made, so there is nothing to wait for, to pay or to try again.
        StageOptions& own = draft.plan.options;
        own.limits.clear();
        own.rate.reset();
        own.retry.attempts = 1;
        draft.plan.cost_of = nullptr;
    }
    if (draft.is_quick) note_quick(draft.plan, shared);
    auto shape = shape_of(*kind, draft.plan, options, shared);
    compile::Stage stage{std::move(draft.plan),
                         entry.position,
                         std::move(draft.inputs),
                         std::move(draft.outputs),
                         {.key = keys.key,
                          .version = keys.version,
                          .refresh = keys.refresh,
                          .since = keys.since,
                          .uses_since = mentions(options, "@since"),
                          .uses_record_key = uses_record_key,
                          .can_be_read_again = draft.can_be_read_again,
                          .wants_record_key = draft.wants_record_key,
                          .says_gone = std::move(draft.says_gone),
                          .make_sink = std::move(draft.make_sink),
                          .rules = draft.output_rules,
                          .is_durable_sink = draft.is_durable_sink,
                          .needs_state = draft.needs_state,
                          .changeable_options = std::move(draft.changeable_options)},
                         std::move(shape),
                         warn_of_unfilled_names(*kind, options),
                         std::move(draft.search)};
    if (!draft.item_fetching) return {std::move(stage)};
    for (const char* key : {"key", "version", "since", "from", "when"}) {
        if (const Config* given = shared.find(key))
            problems_.add(given->key_position, "stage " + in_quotes(stage.plan.name) +
                                                   " is a source that names its own items, and takes no " +
                                                   in_quotes(key));
    }
    return with_lister(std::move(stage), std::move(*draft.item_fetching));
}

}  // namespace weirline::yaml
