#pragma once

#include <weirline/detail/workers.hpp>
#include <weirline/option_set.hpp>
#include <weirline/plan.hpp>
#include <weirline/record.hpp>
#include <weirline/search.hpp>
#include <weirline/secrets.hpp>
#include <weirline/sink.hpp>
#include <weirline/template.hpp>

#include <atomic>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

namespace weirline {

// For network stages, and for a `retry` that does not say.
inline constexpr std::size_t usual_attempts = 3;

// What a pipeline's stages know of each other. It is complete when the run starts.
struct PipelineFacts {
    Secrets secrets;
    // Every file and folder that the run writes, absolute and with links resolved. No source reads them.
    std::vector<std::string> outputs;
    // An item that has settled will not run again, so a sink must not keep its records in a buffer.
    bool keeps_state = false;
    // Somebody watches the run, so a source should tell its notes what to expect.
    bool shows_progress = false;
    // A source that acknowledges must give everything back.
    bool is_trial = false;
    // These are known before the stages are built.
    bool is_ordered = false;
    bool is_fresh = false;
    bool is_offline = false;  // No stage may call a service.
    std::string name;
    std::string state_folder;  // Empty if it has none. A trial has that of a real run.
    bool is_shard = false;
    // What each of the registry's `file_keys` has read.
    std::map<std::string, std::shared_ptr<void>> shared;
    Bytes memory = mebibytes(256);  // The run's budget.
    // Such a source adds 1 while it awaits settling, so that checkpoints are taken at once.
    std::shared_ptr<std::atomic<int>> checkpoint_wanted = std::make_shared<std::atomic<int>>();
    // Stands for all that decides what the records that reach the sinks look like.
    std::string fingerprint;
    // Files get their bytes once they are known to be new or changed, so a source leaves them unread.
    std::vector<std::string> sources_of_items;
};

// An expression over a record's fields. Any thread may call it, and it throws StageError.
using Formula = std::function<Json(const Record&)>;

// Whether ${shard} stood in it. It may be null.
bool names_shard(const Config* setting);

// Handed to a kind, which completes `plan`. The keys that all stages share are already in it.
struct StageDraft {
    struct Path {
        std::string path;
        Position position;
        bool is_database = false;  // Several stages may write it.
        bool names_shard = false;
    };

    // Where an option stands in the file, or else its stage.
    Position position_of(std::string_view option) const;
    void problem(std::string_view option, const std::string& message);
    // These set a kind's defaults, and leave what the file says.
    void default_to_network_calls();
    void default_footprint(Footprint footprint);
    // The loader checks that no file is both, and that none is written twice.
    void reads(std::string_view option, std::string path) {
        inputs.push_back({std::move(path), position_of(option)});
    }
    void writes(std::string_view option, std::string path) {
        outputs.push_back({std::move(path), position_of(option), false, names_shard(options.find(option))});
    }

    void writes_database(std::string_view option, std::string path) {
        outputs.push_back({std::move(path), position_of(option), true, names_shard(options.find(option))});
    }

    // These complete the plan with a body like those of Flow. It gets its Record as const, so that a
    // failure can show the record as it came. For a body that waits, set `plan.execution`.
    template <class Given, class Body = detail::BodyOf<Given>>
    void map(Given body) {
        if constexpr (detail::body_takes<Body, const Record>()) {
            static_assert(std::is_same_v<detail::Mapped<Body, const Record>, Record>,
                          "weirline: a kind gives Records");
            plan.make_work = detail::work_of<detail::MapWorker<const Record, Body>>(std::move(body));
        }
    }
    template <class Given, class Body = detail::BodyOf<Given>>
    void flat_map(Given body) {
        if constexpr (detail::body_gives_range<Body, const Record>()) {
            static_assert(
                std::is_same_v<std::ranges::range_value_t<detail::Mapped<Body, const Record>>, Record>,
                "weirline: a kind gives Records");
            plan.shape = Shape::one_to_many;
            plan.make_work = detail::work_of<detail::FlatMapWorker<const Record, Body>>(std::move(body));
        }
    }
    template <class Given, class Body = detail::BodyOf<Given>>
    void sink(Given body) {
        if constexpr (detail::body_ends_item<Body, const Record>()) {
            plan.role = Role::sink;
            plan.make_work = detail::work_of<detail::SinkWorker<const Record, Body>>(std::move(body));
        }
    }

    // Makes the stage a sink whose output follows its input from run to run.
    void output(SinkFactory sink_factory, OutputRules rules) {
        plan.role = Role::sink;
        plan.execution = Execution::blocking;
        plan.make_work = without_state(sink_factory, rules, plan.options, facts->is_fresh);
        plan.wiring.publishes_first = !rules.rolls_back;
        if (rules.retention.append && rules.retention.prune.is_on)
            problem("prune", R"(an output with "append" is a log, and nothing can be pruned from a log)");
        needs_state = rules.documents == OutputRules::Documents::shared;
        make_sink = std::move(sink_factory);
        output_rules = rules;
    }

    // Makes the stage a log with exactly-once output. A run without a state gives it a temporary one,
    // unless the kind has set `plan.make_work` for that.
    void durable_sink(DurableSinkFactory sink_factory) {
        WorkFactory own = std::move(plan.make_work);
        output(as_sink(std::move(sink_factory)), {.retention = {.append = true}, .rolls_back = true});
        is_durable_sink = true;
        needs_state = !own;
        if (own) plan.make_work = std::move(own);
    }

    // For a source that makes a call for each item, with the concurrency, limits and retries of any stage.
    // `lister` is a hidden source that says what to call for, and hears through StageWork::settled() how that
    // went. This stage's own work makes the calls, and gives one record for each item. A failed call does not
    // hold pruning off, so the work has to use KnownItems::keep().
    void fetch_items(WorkFactory lister, Template key, Template version) {
        plan.role = Role::inner;
        item_fetching = {std::move(lister), std::move(key), std::move(version)};
    }

    struct ItemFetching {
        WorkFactory lister;
        Template key;
        Template version;
    };

    StagePlan plan;
    const Config& options;
    const Config& shared_keys;
    std::shared_ptr<const PipelineFacts> facts;
    ConfigProblems& problems;
    // Throws ConfigError.
    std::function<Formula(const Config&)> compile_formula{};
    std::vector<Path> inputs{};
    std::vector<Path> outputs{};
    SinkFactory make_sink{};
    OutputRules output_rules{};
    bool is_durable_sink = false;
    bool needs_state = false;  // A run without one gets a temporary one.
    // Options that may change between runs, given the stage's other options.
    std::vector<std::string> changeable_options{};
    // For a stage that asks for the item itself: whether an error says that it no longer exists.
    std::function<bool(const Error&)> says_gone{};
    // For a source: reading it takes nothing away, so `status` may count what is left.
    bool can_be_read_again = false;
    // A call costs less than waking a thread does, and has no price. Between such stages, from the source
    // on, buffers hold more records by default.
    bool is_quick = false;
    // Its inputs get Record::key, as for {{@key}}, unless it is part of a typed graph.
    bool wants_record_key = false;
    std::optional<ItemFetching> item_fetching{};
    // What the stage has to offer to search().
    SearchParts search{};
};

// Reads `prune`: true, false or {at_most: 20%}.
void read_config(const Config& config, Pruning& value);

// Adds `append` and `prune` to the options of a kind whose Options derive from Retention.
template <class Options>
OptionSet<Options> with_retention(OptionSet<Options> options) {
    return options
        .option("append", &Retention::append, "Makes the output a log, which keeps every version.",
                changeable)
        .option("prune", &Retention::prune,
                "Removes the items that have left the input: `true`, or `{at_most: 20%}` of them in one run.",
                changeable);
}

// A kind of stage that pipeline files can name. Its items are Records.
struct StageKind {
    std::string name;
    std::string summary;
    Role role = Role::inner;
    std::vector<OptionInfo> options;
    std::function<void(StageDraft&)> build;
};

// `build` is called only when every option could be read.
template <class Options, class Build>
StageKind define_stage(std::string name, Role role, std::string summary, const OptionSet<Options>& options,
                       Build build) {
    return {std::move(name), std::move(summary), role, options.info(), [options, build](StageDraft& draft) {
                Options values;
                options.read(draft.options, values, "the options of stage \"" + draft.plan.name + "\"");
                build(std::move(values), draft);
            }};
}

// A kind without options, which gives one Record for each.
template <class Body>
StageKind define_map(std::string name, std::string summary, Body body) {
    return define_stage(std::move(name), Role::inner, std::move(summary), OptionSet<std::monostate>(),
                        [body](std::monostate, StageDraft& draft) { draft.map(body); });
}

// Gives each slot a `WorkerType(settings)`. The settings outlive the workers.
template <class WorkerType, class Settings>
WorkFactory work_with(Settings settings) {
    return detail::work_of<WorkerType>(std::move(settings));
}

// What a pipeline file may use.
struct Registry {
    std::vector<StageKind> kinds;
    // Compiles a `when`, or throws ConfigError.
    std::function<std::function<Condition()>(const Config&)> compile_condition;
    // Reads the `shared` of a limit that has a rate, or throws ConfigError. It connects to nothing.
    std::function<std::shared_ptr<RateSharing>(const Config&, const LimitOptions&)> share_rate{};
    // The entry of "stages", as YAML, that prints a trial's records.
    std::string trial_printer{};
    // Compiles an expression that has a value, or throws ConfigError.
    std::function<Formula(const Config&)> compile_formula{};

    // A key at the top of the file, for what several stages share.
    struct FileKey {
        std::string name;
        std::string help;
        // For PipelineFacts::shared. It may add to the secrets, and throws ConfigError.
        std::function<std::shared_ptr<void>(const Config&, PipelineFacts&)> read;
    };
    std::vector<FileKey> file_keys{};
};

}  // namespace weirline
