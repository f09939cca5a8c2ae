#include "port_link.hpp"

namespace weirline::engine {
namespace {

// It may outlive the run, so it reaches that only through the gate.
class PortLink final : public detail::RunLink {
public:
    PortLink(Dataflow& flow, std::size_t stage)
        : flow_(flow), stage_(stage), gate_(flow.gate), clock_(flow.clock) {}

    TimePoint now() const override { return clock_ ? clock_->now() : std::chrono::steady_clock::now(); }

    void refresh() override {
        gate_->pass([this] { flow_.runners[stage_]->catch_up(); });
    }

    void drop_cancelled() override {
        gate_->pass([this] {
            const Dispatcher::Activity dropping(flow_.dispatcher);
            for (const auto& runner : flow_.runners) {
                if (runner->stage().gets_requests) runner->drop_cancelled();
            }
        });
    }

    bool has_live_sink() const override {
        return ask([this] {
            return std::ranges::any_of(flow_.stages, [](const auto& stage) {
                const auto& port = stage->plan.wiring.port;
                return stage->plan.role == Role::sink && !stage->takes_failures() &&
                       !(port && port->is_abandoned);
            });
        });
    }

    std::string calling_stage() const override {
        const Turn* const turn = Turn::current();
        const bool is_own =
            turn != nullptr && ask([&] {
                return std::ranges::count(flow_.stages, &turn->stage(), &std::unique_ptr<Stage>::get) > 0;
            });
        return is_own ? turn->stage().plan.name : "";
    }

    // Only a body of the run calls these two.
    void count_waiting_body(int change) override { flow_.count_waiting_body(change); }
    bool is_deadlocked() const override { return flow_.is_deadlocked(); }

private:
    template <class Question>
    bool ask(Question question) const {
        bool answer = false;
        gate_->pass([&] { answer = question(); });
        return answer;
    }

    Dataflow& flow_;
    const std::size_t stage_;
    const std::shared_ptr<limits::Gate> gate_;
    const std::shared_ptr<ManualClock> clock_;
};

}  // namespace

std::shared_ptr<detail::RunLink> link_to(Dataflow& flow, std::size_t stage) {
    return std::make_shared<PortLink>(flow, stage);
}

}  // namespace weirline::engine
