#include "memory.hpp"

#include "stage.hpp"

#include <algorithm>
#include <ranges>

namespace weirline::engine {
namespace {

std::size_t held_by(const Stage& stage) {
    return stage.input.held().bytes + stage.memory.in_slots +
           (stage.guard ? stage.guard->lobby.retry_bytes() : 0);
}

bool holds_below(const Stage* stage) {
    return stage != nullptr && (held_by(*stage) > 0 || stage->memory.held_below);
}

// A stage whose consumers have plenty to do leaves the last quarter of the budget to their calls.
bool has_backlog(const Stage& stage, std::size_t budget) {
    return std::ranges::any_of(
        stage.consumers, [&](const Stage* consumer) { return consumer->input.held().bytes > budget / 8; });
}

// A stage that holds this little gives a later one nothing by waiting, and would only leave it without input.
bool holds_a_trifle(const Stage& stage, std::size_t more, std::size_t budget) {
    std::size_t bytes = stage.memory.in_slots + more;
    for (const Stage* consumer : stage.consumers) bytes += consumer->input.held().bytes;
    return bytes < budget / 64;
}

}  // namespace

bool Memory::survey(Stages stages) {
    held_ = 0;
    promised_ = 0;
    for (const auto& stage : stages) {
        held_ += held_by(*stage);
        promised_ += stage->input.reserved().bytes;
    }
    held_ -= counted_twice_;
    peak_ = std::max(peak_, held_);
    return strained_;
}

void Memory::relieve(Stages stages, std::vector<Slot*>& resumed) {
    bool later_one_waits = false;
    bool is_stuck = false;
    strained_ = false;
    for (const auto& stage : stages | std::views::reverse) {
        StageMemory& memory = stage->memory;
        memory.held_below =
            holds_below(stage->failures) || std::ranges::any_of(stage->consumers, holds_below);
        if (!is_overdrawn() && std::exchange(memory.overdraft, nullptr) != nullptr) stage->refused = false;
        if (!is_overdrawn() || !memory.held_below) memory.owes = false;
        memory.gives_way = later_one_waits;
        resume_paused(*stage, resumed);

        if (!stage->refused && !stage->has_work()) memory.wanted.reset();
        const bool may_borrow = memory.wants_overdraft && may_overdraw(*stage, memory.overdraft);
        if (memory.wanted && (may_borrow || fits(*stage, *memory.wanted))) stage->refused = false;
        const bool waits = memory.wanted || !memory.paused.empty();
        later_one_waits = later_one_waits || waits;
        is_stuck = is_stuck || (waits && memory.owes);
        strained_ = strained_ || waits || memory.owes || memory.overdraft != nullptr;
    }
    for (const auto& stage : stages) stage->memory.must_flush = is_stuck;
}

void Memory::resume_paused(Stage& stage, std::vector<Slot*>& resumed) {
    std::deque<Slot*>& paused = stage.memory.paused;
    while (!paused.empty()) {
        auto next = paused.begin();
        if (!grant(**next, true)) {
            // The overdraft may belong to one further back.
            next = std::ranges::find_if(paused, [&](const Slot* slot) {
                return stage.is_ordered() ? stage.is_oldest(*slot) : slot == stage.memory.overdraft;
            });
            if (next == paused.end() || !grant(**next, false)) return;
        }
        resumed.push_back(*next);
        paused.erase(next);
    }
}

Slot* Memory::lend(Stages stages) {
    const auto urgency = [](const Slot* slot) {
        return std::pair(slot->permit.is_on_trial(), slot->permit.is_awaited());
    };
    Slot* chosen = nullptr;
    for (const auto& stage : stages) {
        for (Slot* slot : stage->memory.paused) {
            if (chosen == nullptr || urgency(slot) > urgency(chosen)) chosen = slot;
        }
    }
    if (chosen == nullptr) return nullptr;
    // Not as the stage's overdraft, which its oldest item may yet need.
    give(*chosen);
    std::erase(chosen->stage.memory.paused, chosen);
    return chosen;
}

bool Memory::leaves_room(const Stage& stage, std::size_t bytes) const {
    const std::size_t total = held_ + promised_ + std::max<std::size_t>(bytes, 1);
    if (total > budget_ || (stage.memory.gives_way && !holds_a_trifle(stage, bytes, budget_))) return false;
    return total <= budget_ - budget_ / 4 || !has_backlog(stage, budget_);
}

bool Memory::fits(const Stage& stage, std::size_t bytes) const {
    if (bytes == 0 && stage.plan.role == Role::sink) return true;
    return stage.memory.paused.empty() && leaves_room(stage, bytes);
}

bool Memory::may_overdraw(const Stage& stage, const Slot* slot) {
    const StageMemory& memory = stage.memory;
    return !memory.owes && (memory.overdraft == nullptr || memory.overdraft == slot) &&
           std::ranges::all_of(stage.consumers,
                               [](const Stage* consumer) { return consumer->input.held().items == 0; });
}

Memory::Grant Memory::ask(Stage& stage, const Slot* slot, std::size_t bytes, bool is_oldest) {
    if (fits(stage, bytes)) [[likely]] {
        return Grant::within_budget;
    }
    if (is_oldest && may_overdraw(stage, slot)) return Grant::overdraft;
    StageMemory& memory = stage.memory;
    memory.wanted = std::min(bytes, memory.wanted.value_or(bytes));
    if (is_oldest && (memory.overdraft == nullptr || memory.overdraft == slot)) memory.wants_overdraft = true;
    strained_ = true;
    return Grant::refused;
}

void Memory::overdraw(Slot& slot) {
    slot.stage.memory.overdraft = &slot;
    slot.stage.memory.wants_overdraft = false;
    strained_ = true;
}

bool Memory::hold(Slot& slot, std::size_t bytes) {
    slot.wanted_extra = std::min(bytes, no_bound >> 16U);
    if (slot.wanted_extra > slot.extra) return grant(slot, slot.stage.memory.paused.empty());
    slot.wanted_extra = 0;
    return true;
}

bool Memory::grant(Slot& slot, bool may_fit) {
    Stage& stage = slot.stage;
    if (!may_fit || !leaves_room(stage, slot.wanted_extra - slot.extra)) {
        if (stage.memory.overdraft != &slot && !(stage.is_oldest(slot) && may_overdraw(stage, &slot)))
            return false;
        overdraw(slot);
    }
    give(slot);
    return true;
}

void Memory::give(Slot& slot) {
    const std::size_t more = std::exchange(slot.wanted_extra, 0) - slot.extra;
    slot.extra += more;
    slot.charged += more;
    slot.stage.memory.in_slots += more;
    held_ += more;
    peak_ = std::max(peak_, held_);
}

void Memory::pause(Slot& slot) {
    slot.stage.memory.paused.push_back(&slot);
    strained_ = true;
}

void Memory::unpause(Slot& slot) {
    std::deque<Slot*>& paused = slot.stage.memory.paused;
    if (const auto found = std::ranges::find(paused, &slot); found != paused.end()) paused.erase(found);
    slot.wanted_extra = 0;
}

void Memory::recharge(Slot& slot) {
    const std::size_t input = slot.input_bytes();
    std::size_t outputs = 0;
    if (slot.parked) {
        const std::size_t published = slot.published.load(std::memory_order_acquire);
        for (std::size_t index = slot.committed; index < published; ++index)
            outputs += slot.products[index].bytes;
    }
    // A finished call's input has become its output.
    const std::size_t items =
        slot.phase == Slot::Phase::draining ? std::max(input, outputs) : input + outputs;
    const std::size_t charge = items + slot.footprint + slot.extra;

    StageMemory& memory = slot.stage.memory;
    memory.in_slots += charge - std::exchange(slot.charged, charge);
    if (memory.overdraft != &slot) return;
    memory.owes = true;
    if (slot.phase == Slot::Phase::idle) memory.overdraft = nullptr;
}

void Memory::share(Stage& stage, std::uint64_t sequence, const std::shared_ptr<SharedBytes>& common) {
    if (common->holders++ > 0) counted_twice_ += common->bytes;
    stage.memory.shared.emplace(sequence, common);
}

void Memory::unshare(Stage& stage, std::uint64_t sequence) {
    const auto entry = stage.memory.shared.extract(sequence);
    if (entry && --entry.mapped()->holders > 0) counted_twice_ -= entry.mapped()->bytes;
}

}  // namespace weirline::engine
