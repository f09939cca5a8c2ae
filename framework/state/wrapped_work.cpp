#include "wrapped_work.hpp"

namespace weirline::state {
namespace {

class WrappedWorker final : public Worker {
public:
    WrappedWorker(std::unique_ptr<Worker> inner, const AroundStep& around)
        : inner_(std::move(inner)), around_(around) {}

    Step step(Call& call) override { return around_(*inner_, call); }
    void abandon() noexcept override { inner_->abandon(); }
    bool may_repeat() const noexcept override { return inner_->may_repeat(); }
    void pause(Call& call) override { inner_->pause(call); }

private:
    const std::unique_ptr<Worker> inner_;
    const AroundStep& around_;
};

class WrappedWork final : public StageWork {
public:
    WrappedWork(std::unique_ptr<StageWork> inner, AroundStep around)
        : inner_(std::move(inner)), around_(std::move(around)) {}

    void open(const StageSetup& setup) override { inner_->open(setup); }
    std::unique_ptr<Worker> make_worker() override {
        return std::make_unique<WrappedWorker>(inner_->make_worker(), around_);
    }
    void settled(const Settlement& settlement) noexcept override { inner_->settled(settlement); }
    void finish() override { inner_->finish(); }
    void publish() override { inner_->publish(); }
    void keep_pending() override { inner_->keep_pending(); }
    void withhold() override { inner_->withhold(); }
    void amend(Report& report) const noexcept override { inner_->amend(report); }

private:
    const std::unique_ptr<StageWork> inner_;
    const AroundStep around_;
};

}  // namespace

WorkFactory wrap_steps(WorkFactory make_work, std::function<AroundStep()> make_around) {
    return [make_work = std::move(make_work), make_around = std::move(make_around)] {
        return std::make_unique<WrappedWork>(make_work(), make_around());
    };
}

}  // namespace weirline::state
