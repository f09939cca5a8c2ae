#pragma once

#include "compile/stage.hpp"
#include "shared_keys.hpp"

#include <weirline/stage_kind.hpp>

#include <map>
#include <optional>

#include <set>

namespace weirline::yaml {

// Reads the entries of `stages`, one after another.
class StageLoader {
public:
    StageLoader(const Registry& registry, const std::vector<NamedLimit>& limits,
                std::shared_ptr<PipelineFacts> facts, ConfigProblems& problems)
        : registry_(registry), limits_(limits), facts_(std::move(facts)), problems_(problems) {}

    // For a stage that the graph has already, so that the next of its kind gets another name.
    void count_kind(const std::string& kind) { ++kinds_seen_[kind]; }
    // Empty if the entry names no known kind.
    std::vector<compile::Stage> load(const Config& entry);

private:
    const StageKind* find_kind(std::string_view name) const;
    const StageKind* kind_of(const Config& entry);
    void move_misplaced_keys(const StageKind& kind, Config& options, Config& shared);
    void note_quick(StagePlan& plan, const Config& shared);
    StagePlan read_shared_keys(const StageKind& kind, const Config& shared, StageKeys& keys);
    void attach_limit(const Config& name, StagePlan& plan) const;

    const Registry& registry_;
    const std::vector<NamedLimit>& limits_;
    std::shared_ptr<PipelineFacts> facts_;
    ConfigProblems& problems_;
    std::map<std::string, std::size_t> kinds_seen_;
    std::optional<std::string> previous_;
    std::set<std::string> quick_stages_;
};

}  // namespace weirline::yaml
