#include "stress/actor.hpp"

namespace weirline::testing {
namespace {

class Actor final : public Worker {
public:
    explicit Actor(const Part& part) : part_(part), spec_(part.spec), witness_(part.witness) {}

    Step step(Call& call) override {
        if (call.starting()) begin(call);
        if (!std::exchange(in_call_, true)) witness_.calls.enter();
        if (spec_.plan.role != Role::source) take_places(call);
        if (spec_.holds > 0 && !call.hold(spec_.holds)) return Step::wait;
        if (spec_.plan.execution == Execution::asynchronous && !std::exchange(waited_, true)) {
            if (mix(steps_++, spec_.salt) % 2 == 0) {
                call.waker().wake();
            } else {
                call.wake_after(mix(steps_, spec_.salt) % 20 * part_.graph.tick);
            }
            return Step::wait;
        }
        waited_ = false;
        dawdle();
        const Step step = spec_.plan.role == Role::source    ? produce(call)
                          : spec_.plan.shape == Shape::batch ? map_batch(call)
                                                             : map(call);
        if (step == Step::wait) return step;
        leave_places();
        if (step != Step::more) abandon();
        return step;
    }

    void pause(Call& /*call*/) override { dawdle(); }

    void abandon() noexcept override {
        waited_ = false;
        leave_places();
        if (std::exchange(in_call_, false)) witness_.calls.leave();
    }

private:
    std::size_t inputs(Call& call) const { return spec_.plan.shape == Shape::batch ? call.batch_size() : 1; }
    std::uint64_t id_at(Call& call, std::size_t index) const {
        return (spec_.plan.shape == Shape::batch ? call.input_at(index) : call.input()).as<Token>().id;
    }

    void begin(Call& call) {
        ordinal_ = 0;
        part_.count_call();
        if (spec_.plan.role == Role::source) return;
        const std::lock_guard lock(witness_.mutex);
        for (std::size_t at = 0; at < inputs(call); ++at) {
            // An input that comes twice for another reason than a setback is listed twice.
            if (witness_.setbacks[id_at(call, at)] == 0) witness_.inputs.push_back(id_at(call, at));
        }
    }

    // A generator may give its permit back between two outputs.
    void take_places(Call& call) {
        if (!places_.empty()) return;
        for (const std::size_t limit : spec_.limits) {
            places_.push_back(&part_.limit_calls[limit][id_at(call, 0) % part_.graph.limits[limit].keys]);
            places_.back()->enter();
        }
    }

    void leave_places() {
        for (Overlap* place : places_) place->leave();
        places_.clear();
    }

    // Now and then long enough for the engine to take the rest of the turn away.
    void dawdle() {
        const std::uint64_t luck = mix(steps_++, spec_.salt);
        if (spec_.dawdles && luck % 8 == 0) std::this_thread::yield();
        if (spec_.dawdles && luck % 300 == 1) std::this_thread::sleep_for(5ms);
    }

    std::optional<Error> setback(std::uint64_t id) {
        const std::lock_guard lock(witness_.mutex);
        if (witness_.setbacks[id] == spec_.fate_of(id).setbacks) return std::nullopt;
        ++witness_.setbacks[id];
        Error error{"setback", "try again", Severity::transient};
        if (id % 5 == 0 && part_.graph.disturbance != Disturbance::deadline)
            error.retry_after = 40 * part_.graph.tick;
        return error;
    }

    Step produce(Call& call) {
        if (ordinal_ == spec_.items.size()) return Step::done;
        const std::uint64_t item = spec_.items[ordinal_++];
        if (spec_.fate_of(item).fails) {
            call.fail({"planned", "unreadable"});
        } else {
            call.emit(part_.make_token(spec_.output_id(item, 0)));
        }
        return Step::more;
    }

    Step map(Call& call) {
        const std::uint64_t id = id_at(call, 0);
        const Fate fate = spec_.fate_of(id);
        if (const auto error = ordinal_ == fate.outputs / 2 ? setback(id) : std::nullopt) {
            if (spec_.hangs) {
                call.wake_after(1h);
                return Step::wait;
            }
            if (id % 2 == 0) throw StageError(*error);
            call.fail(*error);
            return Step::done;
        }
        if (ordinal_ < fate.outputs) {
            call.emit(part_.make_token(spec_.output_id(id, ordinal_++)));
            return spec_.pages                              ? Step::again
                   : spec_.plan.shape == Shape::one_to_many ? Step::more
                                                            : Step::done;
        }
        if (fate.fails && id % 2 == 0) throw StageError("planned", "thrown");
        if (fate.fails) call.fail({"planned", "returned"});
        return Step::done;
    }

    Step map_batch(Call& call) {
        for (std::size_t at = 0; at < call.batch_size(); ++at) {
            const std::uint64_t id = id_at(call, at);
            if (const auto error = setback(id)) {
                call.fail_at(at, *error);
            } else if (spec_.fate_of(id).fails) {
                call.fail_at(at, {"planned", "in a batch"});
            } else if (spec_.fate_of(id).outputs > 0) {
                call.emit_at(at, part_.make_token(spec_.output_id(id, 0)));
            }
        }
        return Step::done;
    }

    const Part& part_;
    const StageSpec& spec_;
    Witness& witness_;
    std::vector<Overlap*> places_;
    std::size_t ordinal_ = 0;
    std::uint64_t steps_ = 0;
    bool in_call_ = false;
    bool waited_ = false;
};

class Troupe final : public StageWork {
public:
    explicit Troupe(Part part) : part_(std::move(part)) {}
    std::unique_ptr<Worker> make_worker() override { return std::make_unique<Actor>(part_); }
    void settled(const Settlement& settlement) noexcept override {
        const std::lock_guard lock(part_.witness.mutex);
        part_.witness.settled.push_back(settlement);
    }

private:
    const Part part_;
};

}  // namespace

WorkFactory actors_for(const Part& part) {
    return [part] { return std::make_unique<Troupe>(part); };
}

}  // namespace weirline::testing
