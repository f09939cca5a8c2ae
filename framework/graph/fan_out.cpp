#include "result_window.hpp"

#include <weirline/detail/plan_checks.hpp>
#include <weirline/detail/run.hpp>
#include <weirline/map_bounded.hpp>
#include <weirline/running.hpp>
#include <weirline/simple_work.hpp>

namespace weirline {
namespace detail {
namespace {

struct Intake {
    WorkFactory make_range_work;
    std::shared_ptr<ResultWindow> window = std::make_shared<ResultWindow>();
    std::size_t most = no_bound;
    bool reached_end = false;
    bool has_failed_fast = false;
};

std::string too_many(std::size_t most) {
    return "the input has more than max_results, " + std::to_string(most) +
           " items; raise that, or use map_stream";
}

// Reads the range as the window has room.
class WindowedSource final : public Worker {
public:
    explicit WindowedSource(const std::shared_ptr<Intake>& intake)
        : intake_(*intake), work_(intake->make_range_work()), range_(work_->make_worker()) {}

    Step step(Call& call) override {
        if (!intake_.window->has_room(call)) return Step::wait;
        const Step step = range_->step(call);
        intake_.reached_end = step == Step::done;
        if (step == Step::more && intake_.window->add_place() > intake_.most)
            throw StageError("max_results", too_many(intake_.most), Severity::fatal);
        return step;
    }

private:
    Intake& intake_;
    const std::unique_ptr<StageWork> work_;
    const std::unique_ptr<Worker> range_;
};

}  // namespace

struct FanOut::State {
    Plan plan_for(const Joint& outputs) const {
        outputs.then({.name = "results",
                      .kind = "sink",
                      .role = Role::sink,
                      .options = {.buffer = stage.buffer},
                      .make_work = stateless_work([window = intake->window](Call& call) {
                          window->put(call.origin().item, {std::move(call.input())}, call.input_bytes());
                          return Step::done;
                      }),
                      .wiring = {.port = intake->window}});
        Plan plan = std::move(*outputs.plan);
        plan.wiring.may_achieve_nothing = true;
        plan.wiring.reports_only_trouble = true;
        return plan;
    }

    const std::shared_ptr<Intake> intake = std::make_shared<Intake>();
    Joint inputs;
    StageOptions stage;
    std::optional<std::size_t> size;
    std::size_t max_results = 0;
    std::optional<Running> running;
};

FanOut::FanOut(StagePlan source, std::optional<std::size_t> size, const MapOptions& options)
    : state_(std::make_unique<State>()) {
    state_->size = size;
    state_->max_results = options.max_results;
    state_->stage = {.concurrency = options.concurrency,
                     .buffer = options.buffer,
                     .blocking = options.blocking,
                     .rate = options.rate,
                     .timeout = options.timeout,
                     .retry = options.retry,
                     .limits = options.limits,
                     .footprint = options.footprint};
    const auto keep_failure = [intake = state_->intake, fails_fast = options.fail_fast](Failure& failure) {
        const std::shared_ptr<ResultWindow>& window = intake->window;
        intake->has_failed_fast = fails_fast;
        if (fails_fast) window->note_early_end();
        const std::size_t bytes = failure.byte_size();
        window->put(failure.item, {.error = std::make_unique<Error>(std::move(failure.error))}, bytes);
    };
    auto plan = std::make_shared<Plan>();
    plan->options = {.policy = options.fail_fast ? FailurePolicy::fail_fast : FailurePolicy::partial,
                     .on_failure = keep_failure,
                     .memory = options.memory,
                     .deadline = options.deadline,
                     .priority = options.priority,
                     .threads = options.threads,
                     .clock = options.clock,
                     .runtime = options.runtime,
                     .on_call = options.on_call};

    state_->intake->make_range_work =
        std::exchange(source.make_work, work_of<WindowedSource>(state_->intake));
    source.kind = "source";
    source.role = Role::source;
    source.shape = Shape::one_to_many;
    // A range of unknown length may well be waiting for its elements.
    source.options.blocking = !size;
    state_->inputs = Joint{std::move(plan)}.then(std::move(source));
}

FanOut::FanOut(FanOut&& other) noexcept = default;
FanOut& FanOut::operator=(FanOut&& other) noexcept = default;
FanOut::~FanOut() = default;

const Joint& FanOut::inputs() const { return state_->inputs; }
const StageOptions& FanOut::stage_options() const { return state_->stage; }

std::size_t FanOut::collect(const Joint& outputs, const std::stop_token& cancel) {
    Intake& intake = *state_->intake;
    intake.most = state_->max_results;
    if (state_->size > intake.most) throw std::length_error(too_many(intake.most));
    Report report = Run(state_->plan_for(outputs)).drive(cancel);
    if (intake.window->places() > intake.most) throw std::length_error(too_many(intake.most));
    if (!intake.has_failed_fast &&
        (report.status == Status::failed || (!state_->size && !intake.reached_end)))
        throw RunError(std::move(report));
    const std::size_t size = state_->size.value_or(intake.window->places());
    intake.window->complete(size);
    return size;
}

void FanOut::stream(const Joint& outputs, bool keeps_order, const std::stop_token& cancel) {
    if (!keeps_order) state_->intake->window->give_up_order();
    Plan plan = state_->plan_for(outputs);
    const std::size_t calls = concurrency_of(plan.stages.at(1), core_count(plan.options));
    state_->intake->window->resize({calls + state_->stage.buffer.items, state_->stage.buffer.bytes});
    state_->running.emplace(std::move(plan), cancel);
}

std::size_t FanOut::run_all(const std::stop_token& cancel) {
    constexpr std::size_t most_failures_kept = 1000;
    std::vector<MapError::Failed> failures;
    Plan plan = std::move(*state_->inputs.plan);
    plan.stages.front().make_work = state_->intake->make_range_work;
    // A sink has one slot by default, and this one should have those of a map.
    StagePlan as_map = plan.stages.back();
    as_map.role = Role::inner;
    if (Concurrency& cap = plan.stages.back().options.concurrency;
        cap.rule == Concurrency::Rule::stage_default)
        cap = concurrency_of(as_map, core_count(plan.options));
    plan.wiring = {.may_achieve_nothing = true, .reports_only_trouble = true};
    plan.options.on_failure = [&](Failure& failure) {
        if (failures.size() < most_failures_kept)
            failures.push_back({failure.item, std::move(failure.error)});
    };
    const bool fails_fast = plan.options.policy == FailurePolicy::fail_fast;
    Report report = Run(std::move(plan)).drive(cancel);
    if (!report.published && (!fails_fast || failures.empty())) throw RunError(std::move(report));
    if (failures.empty()) return report.items.read;
    std::ranges::sort(failures, {}, &MapError::Failed::index);
    throw MapError(std::move(failures), report.items.read, report.items.failed);
}

std::optional<FanOut::Outcome> FanOut::next() { return state_->intake->window->take(); }

}  // namespace detail

MapError::MapError(std::vector<Failed> failures, std::size_t items, std::size_t count)
    : std::runtime_error(std::to_string(std::max(count, failures.size())) + " of " + std::to_string(items) +
                         " items failed; item " + std::to_string(failures.at(0).index) + ": " +
                         failures.at(0).error.message),
      failures_(std::make_shared<const std::vector<Failed>>(std::move(failures))),
      count_(std::max(count, failures_->size())) {}

}  // namespace weirline
