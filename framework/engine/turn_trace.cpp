// RunOptions::on_call, as a worker round the stage's own.

#include "turn.hpp"

namespace weirline::engine {

class Turn::Tracer final : public Worker {
public:
    Tracer(Turn& turn, std::unique_ptr<Worker> inner) : turn_(turn), inner_(std::move(inner)) {}

    Step step(Call& call) override {
        if (!end_) begin();
        try {
            const Step step = inner_->step(call);
            if (step == Step::done || step == Step::again) end(turn_.error_);
            return step;
        } catch (...) {
            end(current_error());
            throw;
        }
    }

    void abandon() noexcept override {
        inner_->abandon();
        end(Error{"cancelled", "the call was cancelled"});
    }
    bool may_repeat() const noexcept override { return inner_->may_repeat(); }
    void pause(Call& call) override { inner_->pause(call); }

private:
    void begin() {
        static const std::any no_context;
        const detail::Request* const request = turn_.current_->request();
        end_ = turn_.stage_.on_call({turn_.stage_.plan.name, turn_.current_->value, turn_.origin().item,
                                     std::max<std::size_t>(turn_.ticket.attempts, 1),
                                     request != nullptr ? request->context : no_context});
    }

    void end(std::optional<Error> error) noexcept {
        const CallEnd tell = std::exchange(end_, std::nullopt).value_or(nullptr);
        if (error && turn_.interruption() == Interrupt::timeout) error = turn_.timeout_error();
        if (tell) tell(error ? &*error : nullptr);
    }

    Turn& turn_;
    const std::unique_ptr<Worker> inner_;
    std::optional<CallEnd> end_;  // While a call is under way.
};

std::unique_ptr<Worker> Turn::traced(std::unique_ptr<Worker> worker) {
    return std::make_unique<Tracer>(*this, std::move(worker));
}

}  // namespace weirline::engine
