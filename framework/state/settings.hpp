#pragma once

#include "pipeline_shape.hpp"

#include <weirline/detail/failure_file.hpp>
#include <weirline/purpose.hpp>
#include <weirline/secrets.hpp>
#include <weirline/shard.hpp>
#include <weirline/sink.hpp>
#include <weirline/template.hpp>

#include <atomic>
#include <set>

namespace weirline::state {

struct Since {
    Template value{};
    std::string first{};
};

// What a stage of a pipeline file says about items and their outputs.
struct StageSettings {
    std::optional<Template> key{};
    std::optional<Template> version{};
    std::optional<Duration> refresh{};
    std::optional<Since> since{};
    bool uses_since = false;
    bool uses_record_key = false;
    bool can_be_read_again = false;
    bool wants_record_key = false;
    std::function<bool(const Error&)> says_gone{};
    bool fetches_items = false;  // See StageDraft::fetch_items().

    SinkFactory make_sink{};
    OutputRules rules{};
    bool is_durable_sink = false;
    bool needs_state = false;
    std::vector<std::string> changeable_options{};
};

struct Settings {
    bool is_temporary() const { return folder.empty(); }
    // The run reads its whole input, and so learns which items have left.
    bool lists_input() const { return purpose != Purpose::retry && !acknowledges; }

    std::string folder{};  // Empty if the pipeline has no state.
    std::string failure_path{};
    Job job{};
    std::vector<std::string> output_paths{};
    Purpose purpose = Purpose::run;
    bool retries_all = false;       // A run that also sends permanent failures back in.
    bool keeps_work = false;        // --keep
    bool forces = false;            // --force
    detail::PipelineShape shape{};  // Whatever decides what the outputs look like.
    std::shared_ptr<const Secrets> secrets{};
    std::optional<std::size_t> most_items{};  // For a trial.
    bool is_trial = false;
    Shard shard{};
    std::shared_ptr<const std::atomic<int>> checkpoint_wanted{};
    bool may_never_end = false;
    std::string dismissed_path{};
    Bytes memory{};  // The run's budget.

    std::vector<Limit> limits{};

    // These follow from the plan.
    bool is_partial = true;
    bool is_ordered = false;
    bool acknowledges = false;  // A source does.
    bool gives_keys = false;    // A stage uses {{@key}}.
    // The outputs cannot be built aside: they are logs of the user's own, or messages are acknowledged.
    bool swaps_at_start = false;
    std::vector<std::string> sources{};  // By their place in the plan. Empty for other stages.
    std::optional<Duration> shortest_refresh{};
    std::set<std::pair<std::string, std::string>> changeable{};  // Stages and options of the shape.
    // By name: the stages that make items, and the first stages to ask a service for an item.
    std::map<std::string, StageSettings> item_makers{};
    std::map<std::string, std::function<bool(const Error&)>> says_gone{};
};

}  // namespace weirline::state
