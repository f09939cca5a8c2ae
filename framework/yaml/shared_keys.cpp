#include "shared_keys.hpp"

namespace weirline::yaml {
namespace {

void read_failures(const Config& config, FileKeys& keys) {
    OptionSet<FailureKeys>()
        .choice("policy", &FailureKeys::policy, "What a failed record means for the rest.",
                {{"partial", FailurePolicy::partial},
                 {"all-or-nothing", FailurePolicy::all_or_nothing},
                 {"fail-fast", FailurePolicy::fail_fast}})
        .option("to", &FailureKeys::to, "The file of failed records.")
        .add({"abort_above", "The most failed records, or their largest share of a stage's inputs.", {}},
             [&keys](const Config& most, FailureKeys&) { keys.abort_above = read_abort_above(most); })
        .read(config, keys.failures, "\"failures\"");
}

void read_limits(const Config& config, const Registry& registry, Shard shard, FileKeys& keys) {
    if (config.kind != Config::Kind::map && config.kind != Config::Kind::null)
        reject(config, "a map of names, such as {api: {rate: 50/s}}");
    ConfigProblems problems;
    for (const Config& child : config.children) {
        // Even a wrong limit has its name, so that the stages which use it are not blamed.
        NamedLimit& limit = keys.limits.emplace_back(NamedLimit{Limit({.name = child.key})});
        problems.attempt([&] { limit = read_limit(child, registry, shard); });
    }
    problems.throw_if_any();
}

void read_deadline(const Config& config, FileKeys& keys) {
    if (const Duration time = read_time_limit(config); time < forever) keys.deadline = time;
}

void read_order_by(const Config& config, StageKeys& keys) {
    Template key;
    read_config(config, key);
    if (key.is_literal()) reject(config, R"(a template with a field, such as "{{account}}")");
    keys.order_by = key_of<Record>([key](const Record& record) { return key.render(record); });
}

void read_since(const Config& config, StageKeys& keys) {
    OptionSet<state::Since>()
        .option("value", &state::Since::value, "A template for each item's time or number.", required)
        .option("first", &state::Since::first,
                "What {{@since}} is until a listing has been complete. By default it is empty.")
        .read(config, keys.since.emplace(), R"("since")");
    if (keys.since->value.is_literal())
        reject(*config.find("value"), R"(a template with a field, such as "{{updated}}")");
}

void read_refresh(const Config& config, StageKeys& keys) {
    if (config.text == "never") return;
    keys.refresh = config.text == "always" ? Duration() : parse_duration(config.text);
    if (!keys.refresh) reject(config, "always, never, or an age such as 24h");
}

}  // namespace

OptionSet<FileKeys> file_keys(const Registry& registry, Shard shard) {
    OptionSet<FileKeys> keys;
    for (const Registry::FileKey& key : registry.file_keys) {
        keys.add({key.name, key.help, {}}, [name = key.name](const Config& config, FileKeys& into) {
            into.of_registry[name] = config;
        });
    }
    return keys.option("name", &FileKeys::name, "The pipeline's name. By default, the file's stem.")
        .option("params", &FileKeys::params, "Defaults for ${name}.")
        .option("secrets", &FileKeys::secrets, "More names whose values are secrets.")
        .option("stages", &FileKeys::stages, "The stages, from source to sink.", required)
        .add({"memory", "The budget for the bytes that items hold, across the whole run.", {}},
             [](const Config& config, FileKeys& keys) { keys.memory = read_memory(config); })
        .add({"deadline", "The longest that the whole run may take.", {}}, read_deadline)
        .option("grace", &FileKeys::grace, "How long started items may take to finish after a signal.")
        .option("ordered", &FileKeys::ordered,
                "Makes every stage ordered, and keeps the order where branches merge again.")
        .option("state", &FileKeys::state, "A folder that makes the run resumable.")
        .add({"limits", "Named limits that several stages share.", {}},
             [&registry, shard](const Config& config, FileKeys& into) {
                 read_limits(config, registry, shard, into);
             })
        .add({"failures", "The failure policy, and where failed records go.", {}}, read_failures);
}

OptionSet<StageKeys> stage_keys() {
    return OptionSet<StageKeys>()
        .option("name", &StageKeys::name, "Used by `from`, in errors and in the report.")
        .option("from", &StageKeys::from, "The stage that feeds this one, or a list to merge.")
        .option("when", &StageKeys::when, "Makes this stage a branch: an expression, or `otherwise`.")
        .option("key", &StageKeys::key,
                "A template that names each record that leaves this stage, and makes it an item.")
        .option("version", &StageKeys::version,
                "A template. With a state, an item runs again when this changes.")
        .add({"refresh", "With a state, an item runs again at this age, or `always`.", {}}, read_refresh)
        .add({"since",
              "`{value, first}`: keeps the highest `value` that the items have had, for {{@since}}.",
              {}},
             read_since)
        .add({"concurrency", "The most calls at once.", {}},
             [](const Config& config, StageKeys& keys) { keys.concurrency = read_concurrency(config); })
        .add({"buffer", "The bound of the edge into this stage.", {}},
             [](const Config& config, StageKeys& keys) { keys.buffer = read_buffer(config); })
        .option("ordered", &StageKeys::ordered, "Outputs leave in the order in which inputs came.")
        .add({"order_by", "A template. Records with one value of it are taken one at a time, in order.", {}},
             read_order_by)
        .add({"rate", "The starts of calls, evenly paced.", {}},
             [](const Config& config, StageKeys& keys) { keys.pacing = read_rate(config); })
        .add({"timeout", "The longest that one attempt may take.", {}},
             [](const Config& config, StageKeys& keys) { keys.timeout = read_time_limit(config); })
        .add({"retry", "How often a call with a transient error is made, and when.", {}},
             [](const Config& config, StageKeys& keys) { keys.retry = read_retry(config); })
        .option("limit", &StageKeys::limit_names, "The name of a shared limit, or a list of them.")
        .choice("priority", &StageKeys::priority, "Who goes first at a shared limit.",
                {{"interactive", Priority::interactive}, {"bulk", Priority::bulk}})
        .add({"footprint", "The working memory of one call.", {}},
             [](const Config& config, StageKeys& keys) { keys.footprint = read_footprint(config); });
}

}  // namespace weirline::yaml
