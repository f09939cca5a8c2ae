#pragma once

#include "dataflow.hpp"
#include "limits/turnstile.hpp"

#include <algorithm>
#include <ranges>
#include <span>

namespace weirline::engine {

// Within one run, lets interactive stages have the flow graph's threads before bulk ones, by the same
// rule as at a limit. The run's lock guards it.
class Precedence {
public:
    explicit Precedence(std::span<const std::unique_ptr<Stage>> stages) {
        for (const auto& stage : stages | std::views::reverse) {
            if (stage->is_blocking()) continue;
            highest_ = std::max(highest_, stage->plan.options.priority);
            (is_prompt(*stage) ? prompt_ : bulk_).push_back(stage.get());
        }
        if (highest_ == Priority::bulk || bulk_.empty()) prompt_.clear();
    }

    Priority highest() const { return highest_; }

    // Null if there is none, or if bulk work is owed a turn.
    Slot* interactive_turn(Dataflow& flow) const {
        if (passed_over_ >= limits::most_passed_over && std::ranges::any_of(bulk_, &Stage::has_work))
            return nullptr;
        for (Stage* stage : prompt_) {
            if (Slot* slot = flow.begin_turn(*stage)) return slot;
        }
        return nullptr;
    }

    void note_turn(const Stage& stage) {
        if (prompt_.empty()) return;
        if (!is_prompt(stage)) passed_over_ = 0;
        if (stage.plan.options.priority == Priority::interactive) ++passed_over_;
    }

private:
    // An inlet or an outlet only hands items over, and may be on an interactive item's way.
    static bool is_prompt(const Stage& stage) {
        return stage.plan.options.priority == Priority::interactive || stage.plan.wiring.port;
    }

    std::vector<Stage*> prompt_;  // Latest first, so that an item goes all the way before the next.
    std::vector<Stage*> bulk_;
    Priority highest_ = Priority::bulk;
    std::size_t passed_over_ = 0;
};

}  // namespace weirline::engine
