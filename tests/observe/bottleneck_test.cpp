#include "limits/rig.hpp"
#include "support/effort.hpp"

#include <weirline/detail/run.hpp>
#include <weirline/simple_work.hpp>

#include <catch2/catch.hpp>

#include <random>

namespace weirline::testing {
namespace {

using namespace std::chrono_literals;

enum class Flaw { cap, rate, shared_cap, shared_rate, keyed_cap, memory, source, sink, cores };

// Gives or passes on numbers, each after a wait that varies by half either way.
class Dawdler final : public Worker {
public:
    struct Settings {
        Role role;
        Duration mean;
        int items;
    };
    explicit Dawdler(const Settings& settings) : settings_(settings) {}

    Step step(Call& call) override {
        const bool is_source = settings_.role == Role::source;
        const int item = is_source ? given_ : call.input().as<int>();
        if (item == settings_.items) return Step::done;
        if (settings_.mean > Duration() && !std::exchange(has_waited_, true)) {
            std::minstd_rand chance(static_cast<unsigned>(item + settings_.mean.count()));
            chance.discard(2);
            call.wake_after(settings_.mean / 2 + Duration(chance() % settings_.mean.count()));
            return Step::wait;
        }
        has_waited_ = false;
        ++given_;
        if (settings_.role != Role::sink) call.emit(int(item));
        return is_source ? Step::more : Step::done;
    }

private:
    const Settings settings_;
    int given_ = 0;
    bool has_waited_ = false;
};

// A chain in which every limit is set, and allows 1.5 to 6 times the pace that the planted one does.
class PlantedChain {
public:
    PlantedChain(Flaw flaw, unsigned seed) : flaw_(flaw), chance_(seed), inner_(2 + chance_() % 3) {
        at_ = flaw == Flaw::source ? 0 : flaw == Flaw::sink ? inner_ + 1 : 1 + chance_() % inner_;
        for (std::size_t index = 0; index <= inner_ + 1; ++index) add_stage(index);
        StageOptions& options = plan.stages[at_].options;
        const std::size_t calls = options.concurrency.count;
        if (flaw == Flaw::rate) options.rate = Rate{pace};
        if (flaw == Flaw::shared_rate) {
            options.limits = {Limit({.name = "api", .rate = Rate{2 * pace}})};
            plan.stages[at_ % inner_ + 1].options.limits = options.limits;
        }
        if (flaw == Flaw::shared_cap) options.limits = {Limit({.name = "api", .concurrency = calls})};
        if (flaw == Flaw::keyed_cap)
            options.limits = {Limit({.name = "api", .concurrency = calls / 2}).per<int>([](int n) {
                return std::to_string(n % 2);
            })};
        if (flaw == Flaw::memory) {
            options.footprint.fixed = mebibytes(8);
            plan.options.memory = mebibytes(8 * calls + 1);
        }
        if (flaw != Flaw::cap && flaw != Flaw::source && flaw != Flaw::sink)
            options.concurrency = (2 + chance_() % 5) * calls;
        if (flaw == Flaw::cores) make_it_compute(plan.stages[at_]);
    }

    Report run() {
        clock_ = plan.options.clock = flaw_ == Flaw::cores ? nullptr : std::make_shared<ManualClock>();
        // One thread, so that what happens at one moment happens in one order.
        plan.options.threads = clock_ ? 1 : 0;
        return Run(plan).drive();
    }
    Duration time_taken() const { return clock_->now().time_since_epoch(); }

    bool is_named_by(const Bottleneck& found) const {
        constexpr std::array kinds{LimitKind::concurrency, LimitKind::rate,        LimitKind::concurrency,
                                   LimitKind::rate,        LimitKind::concurrency, LimitKind::memory,
                                   LimitKind::source,      LimitKind::sink,        LimitKind::cpu};
        const auto named = std::ranges::find(plan.stages, found.stage, &StagePlan::name);
        const bool is_shared = !plan.stages[at_].options.limits.empty();
        return found.limit == kinds.at(static_cast<std::size_t>(flaw_)) &&
               found.shared == (is_shared ? "api" : "") &&
               (is_shared ? !named->options.limits.empty() : found.stage == plan.stages[at_].name);
    }

    void apply(const Bottleneck& found) {
        StageOptions& options = std::ranges::find(plan.stages, found.stage, &StagePlan::name)->options;
        const auto whole = static_cast<std::size_t>(*found.suggested);
        if (found.limit == LimitKind::memory) {
            plan.options.memory = Bytes{whole};
        } else if (!found.shared.empty()) {
            const Limit& limit = options.limits.front();
            found.limit == LimitKind::rate ? limit.set_rate({*found.suggested})
                                           : limit.set_concurrency(whole);
        } else if (found.limit == LimitKind::rate) {
            options.rate = Rate{*found.suggested};
        } else {
            options.concurrency = whole;
        }
    }

    Plan plan;

private:
    static constexpr double pace = 100;
    static constexpr int items = 400;

    void add_stage(std::size_t index) {
        const Role role = index == 0 ? Role::source : index > inner_ ? Role::sink : Role::inner;
        const std::size_t calls = role == Role::inner ? 2 * (1 + chance_() % 6) : 1;
        const double slack = std::uniform_real_distribution(1.5, 6.0)(chance_);
        const bool waits_longest = index == at_ && flaw_ != Flaw::rate && flaw_ != Flaw::shared_rate;
        const double seconds =
            flaw_ == Flaw::cores ? 0 : static_cast<double>(calls) / pace / (waits_longest ? 1 : slack);
        StagePlan stage{.name = "stage " + std::to_string(index),
                        .role = role,
                        .shape = index == 0 ? Shape::one_to_many : Shape::one_to_one,
                        .execution = Execution::asynchronous,
                        .options = {.concurrency = calls},
                        .make_work = detail::work_of<Dawdler>(Dawdler::Settings{
                            role, Duration(std::llround(seconds * 1e9)), flaw_ == Flaw::cores ? 60 : items})};
        if (index > 0) {
            stage.from = {plan.stages.back().name};
            stage.options.buffer = 16 << chance_() % 4;
        }
        if (role == Role::inner && index != at_ && flaw_ != Flaw::cores && chance_() % 2 == 0)
            stage.options.rate = Rate{pace * (slack + 1)};
        plan.stages.push_back(std::move(stage));
    }

    static void make_it_compute(StagePlan& stage) {
        stage.execution = Execution::cpu;
        stage.options.concurrency = cores;
        stage.make_work = stateless_work([](Call& call) {
            for (const TimePoint until = call.now() + 1ms * core_count(); call.now() < until;) continue;
            call.emit(int(call.input().as<int>()));
            return Step::done;
        });
    }

    const Flaw flaw_;
    std::mt19937 chance_;
    const std::size_t inner_;
    std::size_t at_ = 0;
    std::shared_ptr<ManualClock> clock_;
};

}  // namespace

TEST_CASE("a planted bottleneck is named in at least 95% of seeded pipelines") {
    const Flaw flaw = GENERATE(Flaw::cap, Flaw::rate, Flaw::shared_cap, Flaw::shared_rate, Flaw::keyed_cap,
                               Flaw::memory, Flaw::source, Flaw::sink, Flaw::cores);
    constexpr unsigned seeds = usual_or_sanitized(40, 1);
    unsigned named = 0;
    for (unsigned seed = 0; seed < seeds; ++seed) {
        PlantedChain chain(flaw, seed);
        const Bottleneck found = chain.run().bottleneck.value();
        named += chain.is_named_by(found) ? 1 : 0;
        if (!chain.is_named_by(found)) WARN("seed " << seed << ": " << found.advice);
    }
    CAPTURE(flaw);
    CHECK(named >= seeds - seeds / 20);
}

TEST_CASE("the suggested value brings the predicted gain") {
    const Flaw flaw =
        GENERATE(Flaw::cap, Flaw::rate, Flaw::shared_cap, Flaw::shared_rate, Flaw::keyed_cap, Flaw::memory);
    const unsigned seed = GENERATE(range(100U, usual_or_sanitized(110U, 101U)));
    PlantedChain before(flaw, seed);
    const Bottleneck found = before.run().bottleneck.value();
    PlantedChain after(flaw, seed);
    CAPTURE(flaw, seed, found.advice);
    REQUIRE(found.suggested);
    after.apply(found);
    after.run();
    const double gain = std::chrono::duration<double>(before.time_taken()) / after.time_taken();
    CHECK(gain == Approx(found.predicted_speedup).epsilon(0.25));
}

TEST_CASE("no higher cap is suggested for a server that only gets slower, or refuses") {
    const bool refuses = GENERATE(false, true);
    Service service([&](const Service::Visit& visit) {
        if (refuses)
            return Answer{10ms, visit.attempt == 1 && visit.item % 6 == 0 ? std::optional(unavailable())
                                                                          : std::nullopt};
        return Answer{10ms * std::max<std::size_t>(visit.calls, 4) / 4};
    });
    const Bottleneck found =
        Rig()
            .run(service, 1000, {.concurrency = 16, .retry = {.attempts = 2, .backoff = 1ms}})
            .bottleneck.value();
    CHECK(found.limit == LimitKind::concurrency);
    CHECK_FALSE(found.suggested);
    CHECK_THAT(found.advice, Catch::Contains(refuses ? "refuses" : "only gets slower"));
}

TEST_CASE("a sink that binds for half of a run does not hide the cap that binds for the rest") {
    Rig rig;
    Service fetch(40ms);
    Service save([](const Service::Visit& visit) { return Answer{visit.item == 100 ? 6s : 1ms}; });
    const auto fetched = fetch.after(rig.numbers(500), "fetch", {.concurrency = 4, .buffer = 4});
    rig.collect(save.after(fetched, "save", {.concurrency = 1, .buffer = 4}));
    const Bottleneck found = rig.run().bottleneck.value();
    CHECK_THAT(found.advice, Catch::Contains("fetch") && !Catch::Contains("little"));
}

TEST_CASE("no higher rate is suggested for a server that refuses this one") {
    Service refuses([](const Service::Visit& visit) {
        return Answer{
            1ms, visit.item % 6 == 0 && visit.attempt == 1 ? std::optional(unavailable()) : std::nullopt};
    });
    const Bottleneck found =
        Rig()
            .run(refuses, 600, {.concurrency = 8, .rate = Rate{20}, .retry = {.attempts = 3}})
            .bottleneck.value();
    CHECK(found.limit == LimitKind::rate);
    CHECK_FALSE(found.suggested);
    CHECK_THAT(found.advice, Catch::Contains("refuses"));
}

TEST_CASE("full cores, a pause and a cap that is never reached each get their own advice") {
    CHECK_THAT(PlantedChain(Flaw::cores, 1).run().bottleneck->advice, Catch::Contains("would not help"));
    Service asks_to_wait([](const Service::Visit& visit) {
        return Answer{1ms,
                      visit.item == 0 && visit.attempt == 1 ? std::optional(unavailable(10s)) : std::nullopt};
    });
    CHECK_THAT(Rig().run(asks_to_wait, 100, {.retry = {.attempts = 2}}).bottleneck->advice,
               Catch::Contains("Retry-After"));
    Service slow(1s);
    const Bottleneck found = Rig().run(slow, 3, {.concurrency = 16}).bottleneck.value();
    CHECK(found.stage == "call");
    CHECK_FALSE(found.suggested);
    CHECK_THAT(found.advice, Catch::Contains("No limit"));
}

TEST_CASE("a stage's time is split by what it waited for, and its latency leaves the waiting out") {
    Rig rig;
    Service first(1ms);
    Service paced([](const Service::Visit& visit) { return Answer{visit.item % 10 == 0 ? 50ms : 5ms}; });
    const auto flow = first.after(rig.numbers(2000), "first", {.concurrency = 1, .buffer = 4});
    rig.collect(paced.after(flow, "paced", {.concurrency = 4, .buffer = 4, .rate = Rate{100}}));
    const Report report = rig.run();
    CHECK(report.stage("first").time.working == Approx(0.1).margin(0.01));
    CHECK(report.stage("first").time.blocked == Approx(0.9).margin(0.01));
    CHECK(report.stage("paced").time.working == Approx(0.95 / 4).margin(0.01));
    CHECK(report.stage("paced").time.throttled == Approx(1 - 0.95 / 4).margin(0.01));
    CHECK(report.stage("collect").time.starved == Approx(1));
    CHECK(report.stage("first").latency_ms.p99 == Approx(1).epsilon(0.04));
    CHECK(report.stage("paced").latency_ms.p50 == Approx(5).epsilon(0.04));
    CHECK(report.stage("paced").latency_ms.p95 == Approx(50).epsilon(0.04));
    CHECK(report.stage("paced").latency_ms.calls == 2000);
}

TEST_CASE("failures are grouped by cause, in a bounded number of groups") {
    Service service([](const Service::Visit& visit) {
        return Answer{
            1ms,
            Error{.kind = "http", .message = "no", .code = visit.item % 2 == 0 ? 404 : 1000 + visit.item}};
    });
    const std::vector<FailureGroup> groups =
        Rig().run(service, 100, {.concurrency = 1}).stage("call").failures;
    REQUIRE(groups.size() == 16);
    CHECK(groups[0].first.code == 404);
    CHECK(groups[0].count == 50);
    CHECK(groups[1].first.kind == "other");
    CHECK(groups[1].count == 36);
}

}  // namespace weirline::testing
