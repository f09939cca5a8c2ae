// Sinks that a user has written, under a state.

#include "state/pipelines.hpp"

#include <weirline/pipeline_file.hpp>
#include <weirline/simple_work.hpp>
#include <weirline/stages.hpp>

namespace weirline::testing::runs {
namespace {

struct Store {
    std::multimap<Owner, std::string> texts;
    std::uint64_t last_batch = 0;
    int refusals = 0;
};

class StoreSink final : public Sink {
public:
    explicit StoreSink(Store& store) : store_(store) {}

    SinkStatus open(const Recovery& /*recovery*/, const std::stop_token& /*stop*/) override {
        return {.last_batch = store_.last_batch};
    }
    void encode(const Record& record, Entry& entry) override { entry.bytes = record.find("text")->text(); }
    void apply(const Batch& batch, const std::stop_token& /*stop*/) override {
        if (store_.refusals-- > 0) throw StageError("down", "the store is down", Severity::transient);
        batch.each_change([this](const Change& change) {
            if (change.kind == Change::Kind::add) store_.texts.emplace(change.part.owner, change.entry);
            if (change.kind == Change::Kind::remove) store_.texts.erase(change.part.owner);
        });
        store_.last_batch = batch.number;
    }

private:
    Store& store_;
};

class LateConfirmer final : public StageWork {
public:
    std::unique_ptr<Worker> make_worker() override {
        return worker_from([this](Call& call) {
            receipts_.push_back(call.defer_settling());
            return Step::done;
        });
    }
    void finish() override {
        for (Receipt& receipt : receipts_) receipt.confirm();
    }

private:
    std::vector<Receipt> receipts_;
};

Report run_into(const Workspace& here, const std::string& sink, std::function<void(StageDraft&)> build) {
    Registry registry = builtin_stages();
    registry.kinds.push_back({"own", "", Role::sink, {}, std::move(build)});
    here.write(
        "job.yaml",
        "{state: '${in}/s', failures: {to: '${in}/f'}, stages: [read: {path: '${in}/in.txt', field: text}, " +
            sink + "]}");
    return Graph::from(
               load_pipeline(here.folder() / "job.yaml", registry, {.params = {{"in", here.folder()}}}).plan)
        .run();
}

}  // namespace

TEST_CASE("a Sink of one's own is pruned, and its batch is tried as often as its stage's retry says") {
    Store store;
    const Workspace here;
    const auto night = [&](const char* lines, int refusals) {
        here.write("in.txt", lines);
        store.refusals = refusals;
        run_into(here, "{own: {}, retry: {attempts: 3, backoff: 1ms}}", [&](StageDraft& draft) {
            draft.output([&] { return std::make_unique<StoreSink>(store); },
                         {.retention = {.prune = {true}}});
        });
        Strings texts;
        for (const auto& [owner, text] : store.texts) texts.push_back(text);
        return texts;
    };
    CHECK(night("a\nb\n", 2) == Strings{"a", "b"});
    CHECK_THROWS_WITH(night("b\nc\n", 3), Contains("the store is down"));
    CHECK(night("b\nc\n", 0) == Strings{"b", "c"});
}

TEST_CASE("a sink may keep its receipts until the run finishes") {
    const Workspace here;
    here.write("in.txt", "a\nb\n");
    const auto build = [](StageDraft& draft) {
        draft.plan.make_work = [] { return std::make_unique<LateConfirmer>(); };
    };
    CHECK(run_into(here, "own", build).items.ok == 2);
    CHECK(run_into(here, "own", build).items.skipped == 2);
}

}  // namespace weirline::testing::runs
