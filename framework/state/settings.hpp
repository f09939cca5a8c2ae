#pragma once

#include "pipeline_shape.hpp"

#include <weirline/detail/digest.hpp>
#include <weirline/durable_sink.hpp>
#include <weirline/purpose.hpp>
#include <weirline/secrets.hpp>
#include <weirline/shard.hpp>
#include <weirline/template.hpp>

#include <atomic>
#include <map>

namespace weirline::state {

// What a stage of a pipeline file says about items and their outputs.
struct StageSettings {
    std::optional<Template> key{};
    std::optional<Template> version{};
    bool uses_record_key = false;
    bool can_be_read_again = false;
    DurableSinkFactory make_durable{};
    bool needs_state = false;
    bool wants_record_key = false;
};

struct Settings {
    std::string folder{};  // Empty if the pipeline has no state.
    std::string failure_path{};
    Purpose purpose = Purpose::run;
    bool is_partial = true;
    bool is_ordered = false;
    // Whatever decides what the outputs look like, by names such as "chunk.size".
    detail::PipelineShape shape{};
    std::shared_ptr<const Secrets> secrets{};
    std::optional<std::size_t> most_items{};  // For a trial.
    Shard shard{};
    bool acknowledges = false;  // A source does.
    std::shared_ptr<const std::atomic<int>> checkpoint_wanted{};
};

}  // namespace weirline::state
