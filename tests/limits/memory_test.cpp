#include "limits/rig.hpp"

#include <weirline/simple_work.hpp>

#include <catch2/catch.hpp>

using namespace weirline;
using namespace weirline::testing;

namespace {

// Takes `size` from the budget, as a download does, and gives its input 10 ms later.
class Download final : public Worker {
public:
    explicit Download(Bytes size) : size_(size) {}

    Step step(Call& call) override {
        if (call.starting()) has_waited_ = false;
        if (!call.hold(size_.count)) return Step::wait;
        if (!std::exchange(has_waited_, true)) {
            call.wake_after(10ms);
            return Step::wait;
        }
        call.emit(int(call.input().as<int>()));
        return Step::done;
    }

private:
    const Bytes size_;
    bool has_waited_ = false;
};

Flow<int> download(const Flow<int>& flow, Bytes size, StageOptions options) {
    return flow.then<int>({.name = "download",
                           .execution = Execution::asynchronous,
                           .options = std::move(options),
                           .make_work = detail::work_of<Download>(size)});
}

Flow<int> weighing(const Flow<int>& flow, Bytes each) {
    return flow.sized([each](int) { return each.count; });
}

struct SharedMebibyte {
    static std::size_t byte_size() { return mebibytes(1).count; }
    static std::size_t shared_size() { return byte_size(); }
};

}  // namespace

TEST_CASE("footprints keep calls within the memory budget") {
    Rig rig({.memory = mebibytes(100)});
    Service service(10ms);
    const Report report = rig.run(service, 100, {.concurrency = 50, .footprint = {mebibytes(20)}});
    CHECK(report.items.ok == 100);
    CHECK((service.calls.peak() >= 4 && service.calls.peak() <= 5 + 1));
    CHECK(report.memory.peak <= mebibytes(121).count);
}

TEST_CASE("items that are larger than the memory budget pass, one to a stage") {
    Rig rig({.memory = kibibytes(64)});
    Overlap calls;
    const auto pass = [&](std::string text) {
        calls.enter();
        std::this_thread::sleep_for(1ms);
        calls.leave();
        return text;
    };
    std::size_t bytes = 0;
    rig.graph
        .source("large", std::views::iota(0, 20) |
                             std::views::transform([](int) { return std::string(1 << 20, 'x'); }))
        .map("pass", pass, {.blocking = true})
        .sink("count", [&](const std::string& text) { bytes += text.size(); });
    const Report report = rig.run();
    CHECK(bytes == 20 << 20);
    CHECK(calls.peak() == 1);
    CHECK(report.memory.peak < mebibytes(4).count);
}

TEST_CASE("a stage overdraws again only when what it made has left the run") {
    Rig rig({.memory = kibibytes(64)});
    Service service(10ms);
    std::vector<Duration> made;
    const auto numbers = rig.graph.generate("numbers", [&] {
        made.push_back(rig.clock->elapsed());
        return made.size() <= 20 ? std::optional(0) : std::nullopt;
    });
    rig.collect(service.after(weighing(numbers, mebibytes(1)), "call", {.concurrency = 8}));
    CHECK(rig.run().items.ok == 20);
    CHECK(made.at(10) == service.visits.at(9).began + 10ms);
}

TEST_CASE("calls that take their bytes as they go pause at the budget") {
    Rig rig({.memory = mebibytes(4)});
    rig.collect(download(rig.numbers(100), mebibytes(1), {.concurrency = 50}));
    const Report report = rig.run();
    CHECK(report.items.ok == 100);
    CHECK(report.memory.peak <= mebibytes(4 + 1).count);
}

TEST_CASE("a paused call that holds the permit which a later stage needs is let through") {
    Rig rig({.memory = mebibytes(1)});
    const Limit one({.concurrency = 1});
    Service service(1ms);
    const auto bodies = download(rig.numbers(20), kibibytes(600), {.concurrency = 4, .limits = {one}});
    rig.collect(service.after(weighing(bodies, kibibytes(600)), "call", {.limits = {one}}));
    CHECK(rig.run().items.ok == 20);
}

TEST_CASE("a body that goes down several branches is charged once") {
    Rig rig;
    const auto body = rig.graph.source("one", std::vector<SharedMebibyte>(1));
    for (const char* name : {"a", "b", "c"}) body.sink(name, [](const SharedMebibyte&) {});
    const Report report = rig.run();
    CHECK(report.memory.peak >= mebibytes(1).count);
    CHECK(report.memory.peak < mebibytes(2).count);
}

TEST_CASE("items that wait to be retried count against the budget") {
    Rig rig({.memory = mebibytes(4)});
    Service service([](const Service::Visit& visit) {
        return visit.attempt == 1 ? Answer{0ms, unavailable()} : Answer{};
    });
    const StageOptions options{.concurrency = 1, .retry = {.attempts = 2, .backoff = 20s}};
    rig.collect(service.after(weighing(rig.numbers(50), mebibytes(1)), "call", options));
    CHECK(rig.run().items.ok == 50);
    CHECK(std::ranges::count(service.visits, Duration(), &Service::Visit::began) <= 4 + 1);
}

TEST_CASE("a batch is sent early when the memory that it holds is needed") {
    Rig rig({.memory = mebibytes(4)});
    weighing(rig.numbers(50), mebibytes(1))
        .batch("gather", {.items = 100, .bytes = mebibytes(100), .wait = 1h})
        .sink("take", [](const std::vector<int>&) {});
    CHECK(rig.run().items.ok == 50);
    CHECK(rig.clock->elapsed() < 1h);
}
