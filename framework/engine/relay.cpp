#include "dataflow.hpp"
#include "heavy_fence.hpp"

#include <algorithm>

namespace weirline::engine {
namespace {

constexpr Duration relay_target = std::chrono::microseconds(200);

bool can_relay(const Stage& stage) {
    const StagePlan& plan = stage.plan;
    return plan.wiring.is_plain && plan.execution == Execution::cpu && !stage.guard && !stage.routes &&
           !plan.when && !plan.otherwise && !plan.options.timeout && plan.options.footprint.of(1) == 0 &&
           plan.options.footprint.times_input == 0 && !plan.wants_settled &&
           plan.wiring.most_items == no_bound && stage.producers.size() <= 1;
}

}  // namespace

std::unique_ptr<Relay> Relay::from(Stage& source) {
    auto relay = std::make_unique<Relay>();
    for (Stage* stage = &source; can_relay(*stage) && relay->stages.size() < most_stages;
         stage = stage->consumers.front()) {
        relay->stages.push_back(stage);
        if (stage->consumers.empty()) return has_heavy_fence() ? std::move(relay) : nullptr;
    }
    return nullptr;
}

bool Relay::awaits_empty_edges() const {
    return std::ranges::all_of(stages, &Stage::light) &&
           std::any_of(stages.begin() + 1, stages.end(),
                       [](const Stage* stage) { return stage->has_work(); });
}

void Relay::run() noexcept {
    std::size_t now = 0;
    // Says whether the item, or else the next one, goes on to another step.
    const auto pass = [&](std::size_t at, std::size_t from, Step usual) __attribute__((always_inline)) {
        Turn& turn = *turns[at];
        if (!turn.try_plain_step(usual)) return false;
        cells[from].reset();
        std::size_t next = now + 1;
        if (cells[1 - from].has_value()) {
            bytes[1 - from] = turn.output_bytes();
        } else {
            ended_at[now / most_stages] = static_cast<std::uint8_t>(at);
            next = now - at + most_stages;
        }
        place.store(next, std::memory_order_release);
        std::atomic_signal_fence(std::memory_order_seq_cst);
        if (recalled.load(std::memory_order_relaxed) || (next != now + 1 && next == end_place)) return false;
        now = next;
        return true;
    };
    // Two stages a round, so that the compiler knows which cell is which.
    for (bool goes_on = true; goes_on && pass(0, 0, Step::more);) {
        while (goes_on && now % most_stages != 0) {
            goes_on = pass(now % most_stages, 1, Step::done);
            if (goes_on && now % most_stages != 0) goes_on = pass(now % most_stages, 0, Step::done);
        }
    }
    last_step = now;
    ended = std::chrono::steady_clock::now();
}

bool Dataflow::begin_relay(Slot& source) {
    Relay& relay = *source.stage.relay;
    const auto is_free = [&](const Stage* stage) {
        return stage->light && (stage == &source.stage ||
                                (stage->occupied == 0 && stage->input.empty() && !stage->idle.empty()));
    };
    if (cancelled_ || !std::ranges::all_of(relay.stages, is_free)) return false;
    relay.slots.clear();
    for (Stage* stage : relay.stages) {
        Slot& slot = *relay.slots.emplace_back(stage == &source.stage ? &source : &occupy_slot(*stage));
        const std::size_t at = relay.slots.size() - 1;
        relay.turns[at] = slot.turn.get();
        slot.turn->join_relay(relay.cells[at % 2], relay.bytes[at % 2], relay.cells[(at + 1) % 2]);
        slot.quota = {};
        slot.cursor.store(1, std::memory_order_relaxed);
        start(slot, 0);
        light_turns_ -= std::exchange(slot.light, false) ? 1 : 0;
        stage->gauges.sharing_thread = relay.stages.size();
    }
    relay.end_place = relay.quota * Relay::most_stages;
    relay.place.store(0, std::memory_order_relaxed);
    relay.recalled.store(false, std::memory_order_relaxed);
    relay.began = std::chrono::steady_clock::now();
    relay.holds_all = needs_watching_ = true;
    relay.seen_running = false;
    return true;
}

// Counts the items that are through, and ends the turns of all slots but the one at work.
void Dataflow::disband(Relay& relay, TimePoint now) {
    const std::size_t place = relay.last_place = relay.place.load(std::memory_order_acquire);
    const std::size_t items = place / Relay::most_stages;
    const std::size_t at_work = place % Relay::most_stages;
    const Duration took = now - std::exchange(relay.began, now);
    const Duration each = took / ((items + 1) * relay.stages.size());
    relay.holds_all = false;
    relay.quota = std::clamp<std::size_t>(
        std::min<std::size_t>(2 * relay.quota, relay_target * (items + 1) / (took + Duration(1))), 1,
        Relay::most_items);
    lineages_.count_ok(items);

    std::size_t arrived = items;
    for (std::size_t at = 0; at < relay.stages.size(); ++at) {
        Stage& stage = *relay.stages[at];
        const bool is_last = stage.consumers.empty();
        const auto dropped = is_last || at == 0
                                 ? 0
                                 : std::count(relay.ended_at.begin(), relay.ended_at.begin() + items,
                                              static_cast<std::uint8_t>(at));
        stage.tally.in += arrived + (at <= at_work && at_work > 0 ? 1 : 0);
        if (!timers_.manual()) stage.gauges.on_graph += took / relay.stages.size();
        stage.gauges.latency.add(timers_.manual() ? Duration() : each, arrived + (at < at_work ? 1 : 0));
        stage.gauges.sharing_thread = 1;
        arrived -= dropped;
        stage.tally.dropped += dropped;
        stage.tally.out += arrived + (at < at_work ? 1 : 0);
        stage.light = each < light_step || took < 2 * turn_overhead * relay.stages.size();
    }
    if (at_work > 0) {
        const Stage& source = *relay.stages.front();
        Slot& slot = *relay.slots[at_work];
        const std::size_t bytes = relay.bytes[at_work % 2];
        slot.add_input({{},
                        lineages_.root(source.index, source.tally.in - 1, false, true),
                        bytes,
                        slot.stage.input.hold(bytes)});
        slot.stage.input.release(slot.inputs.front());
        Memory::recharge(slot);
    }
    for (std::size_t at = 0; at < relay.slots.size(); ++at) {
        if (at == at_work) continue;
        relay.slots[at]->outcome.last = at == 0 ? Step::more : Step::done;
        end_turn(*relay.slots[at]);
    }
}

Slot& Dataflow::end_relay(Relay& relay) {
    if (relay.holds_all) disband(relay, relay.ended);
    const std::size_t at = relay.last_place % Relay::most_stages;
    Slot& slot = *relay.slots[at];
    if (const Duration stuck = relay.ended - relay.began; stuck > Duration() && !timers_.manual()) {
        slot.call_took += stuck;
        slot.stage.gauges.on_graph += stuck;
    }
    slot.claimed_at_start = slot.claimed;
    if (at > 0) slot.inputs.front().value = std::move(relay.cells[at % 2]);
    slot.products.front().value = std::move(relay.cells[(at + 1) % 2]);
    // A source that has its step before it gives none, or its item would keep the next relay waiting.
    if (at == 0 || relay.last_step == relay.last_place) slot.turn->owe_record();
    return slot;
}

// Says whether to look again.
bool Dataflow::rescue_relay(Relay& relay) {
    if (!relay.holds_all || !std::exchange(relay.seen_running, true)) return relay.holds_all;
    relay.recalled.store(true);
    if (!heavy_fence()) return false;
    disband(relay, std::chrono::steady_clock::now());
    for (Stage* stage : relay.stages) stage->light = false;
    return false;
}

}  // namespace weirline::engine
