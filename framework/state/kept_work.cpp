#include "kept_work.hpp"

#include <weirline/simple_work.hpp>
#include <weirline/suggest.hpp>

namespace weirline::state {
namespace {

class KeptSink final : public StageWork {
public:
    KeptSink(std::string stage, std::unique_ptr<DurableSink> sink, std::shared_ptr<Keeper> keeper)
        : stage_(std::move(stage)), sink_(std::move(sink)), keeper_(std::move(keeper)) {}

    void open(const StageSetup& setup) override { place_ = keeper_->enrol(stage_, *sink_, setup.notes); }

    std::unique_ptr<Worker> make_worker() override {
        return worker_from([this, entry = std::string()](Call& call) mutable {
            const Origin origin = call.origin();
            if (!origin.provenance.tracked || origin.provenance.mixed) {
                throw StageError("misuse",
                                 "a record that is not made of one item cannot be written exactly once",
                                 Severity::fatal);
            }
            entry.clear();
            sink_->encode(call.input().as<Record>(), entry);
            static_cast<KeptItem&>(*origin.provenance.tracked).entries.add(place_, entry);
            return Step::done;
        });
    }

private:
    const std::string stage_;
    const std::unique_ptr<DurableSink> sink_;
    const std::shared_ptr<Keeper> keeper_;
    std::size_t place_ = 0;
};

class KeptFailures final : public StageWork {
public:
    explicit KeptFailures(std::shared_ptr<Keeper> keeper) : keeper_(std::move(keeper)) {}

    void open(const StageSetup& setup) override { keeper_->open(setup.fail_run); }
    std::unique_ptr<Worker> make_worker() override {
        return worker_from([this](Call& call) {
            keeper_->add_failure(call);
            return Step::done;
        });
    }
    void finish() override { keeper_->finish(); }
    void publish() override { keeper_->close(true); }
    void withhold() override { keeper_->close(false); }

    void amend(Report& report) const noexcept override {
        report.standing_failures = keeper_->failures_listed();
        if (report.status == Status::ok && report.standing_failures > 0U) report.status = Status::partial;
    }

private:
    const std::shared_ptr<Keeper> keeper_;
};

class Replay final : public StageWork {
public:
    Replay(std::map<std::string, Entrance> entrances, std::shared_ptr<Keeper> keeper)
        : entrances_(std::move(entrances)), keeper_(std::move(keeper)) {}

    std::unique_ptr<Worker> make_worker() override {
        return worker_from([this](Call& call) { return next(call); });
    }

private:
    Step next(Call& call) {
        // No record has failed anew before the first has gone in.
        if (!last_) last_ = keeper_->ledger().last_failure();
        std::optional<Ledger::StoredFailure> stored = keeper_->ledger().next_failure(position_, *last_);
        if (!stored) return Step::done;
        position_ = stored->number;
        FailedRecord& failed = stored->failed;
        const Entrance* entrance = find_entrance(failed, call.notes());
        if (entrance == nullptr) return Step::more;

        const auto item = keeper_->readmit(*stored, !entrance->is_above_items, call.stop_token());
        item->number = failed.item;
        item->key = failed.key;
        item->reentry = failed.at;
        if (failed.at.after == failed.at.stage) {
            item->reentry = {.stage = entrance->output};  // It has yet to be given its key.
        } else if (entrance->is_source) {
            item->reentry = {.stage = failed.at.stage, .after = entrance->output};
            if (entrance->output != failed.at.stage) item->reentry = {.stage = entrance->output};
        } else if (!failed.at.after.empty()) {
            item->reentry->after = entrances_.at(failed.at.after).output;
        }
        call.tracking().begin_item(item);
        call.emit(std::move(failed.record));
        return Step::more;
    }

    const Entrance* find_entrance(const FailedRecord& failed, Notes& notes) const {
        const Reentry& at = failed.at;
        for (const std::string& name : {at.stage, at.after}) {
            if (name.empty() || entrances_.contains(name)) continue;
            notes.warn("the pipeline has no stage " + in_quotes(name) + " any more, so its failures stay");
            return nullptr;
        }
        const Entrance& entrance = entrances_.at(at.stage);
        if (!entrance.is_source || failed.error.kind == whole_record_withheld) return &entrance;
        notes.warn("what failed in the source " + in_quotes(at.stage) +
                   " cannot be sent back in; mend the input, and use \"weirline run\"");
        return nullptr;
    }

    const std::map<std::string, Entrance> entrances_;
    const std::shared_ptr<Keeper> keeper_;
    std::int64_t position_ = 0;
    std::optional<std::int64_t> last_;
};

}  // namespace

WorkFactory kept_sink(std::string stage, DurableSinkFactory make_sink,
                      std::shared_ptr<KeeperSource> keepers) {
    return [stage = std::move(stage), make_sink = std::move(make_sink), keepers = std::move(keepers)] {
        return std::make_unique<KeptSink>(stage, make_sink(), keepers->get());
    };
}

WorkFactory kept_failures(std::shared_ptr<KeeperSource> keepers) {
    return [keepers = std::move(keepers)] { return std::make_unique<KeptFailures>(keepers->get()); };
}

StagePlan replay_source(std::string name, std::map<std::string, Entrance> entrances,
                        std::shared_ptr<KeeperSource> keepers) {
    return {.name = std::move(name),
            .kind = "retry",
            .role = Role::source,
            .shape = Shape::one_to_many,
            .execution = Execution::blocking,
            .make_work =
                [entrances = std::move(entrances), keepers = std::move(keepers)] {
                    return std::make_unique<Replay>(entrances, keepers->get());
                },
            .wiring = {.begins_items = true, .reenters = true}};
}

}  // namespace weirline::state
