#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

namespace weirline {

struct StateSummary {
    bool is_in_use = false;
    bool was_cut_off = false;    // The last run was killed, or could not write.
    bool was_open = false;       // The same, or a run is under way.
    bool was_published = false;  // The last run came to its end, and its outputs stand.
    bool is_rebuilding = false;  // --fresh has not swapped yet, and the rest is of what it has built.
    std::uint64_t done = 0;
    std::uint64_t failed = 0;  // Items, of which some records may have been written.
    std::map<std::string, std::uint64_t> failed_records{};  // By stage.
    bool is_prune_held = false;
    bool has_transient_failures = false;  // The next run tries those again.
};

// As of the last checkpoint, also during a run. Empty if no run has used the folder. Throws StageError.
std::optional<StateSummary> summarise_state(const std::string& folder);

}  // namespace weirline
