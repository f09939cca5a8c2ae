#pragma once

// The forms in which a pipeline file writes its bounds. Each reader throws ConfigError.

#include <weirline/option_set.hpp>
#include <weirline/options.hpp>
#include <weirline/pipeline_file.hpp>

namespace weirline::yaml {

// What a record counts for against a rate.
using Cost = std::function<double(const Value&)>;

struct RateKeys {
    std::optional<Rate> rate;
    Cost cost;
};

Concurrency read_concurrency(const Config& config);
Buffer read_buffer(const Config& config);
Bytes read_memory(const Config& config);
// `forever` for "unbounded".
Duration read_time_limit(const Config& config);
RateKeys read_rate(const Config& config);
Retry read_retry(const Config& config);
Footprint read_footprint(const Config& config);
AbortAbove read_abort_above(const Config& config);
// One entry of `limits`.
NamedLimit read_limit(const Config& config, const Registry& registry, Shard shard);

// Gives each limit with `shared` its sharing. `limits` is the file's map of them, or null.
void share_rates(const Config* limits, const Registry& registry, std::vector<NamedLimit>& named,
                 ConfigProblems& problems);

}  // namespace weirline::yaml
