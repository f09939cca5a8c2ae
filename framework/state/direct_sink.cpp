// A Sink in a graph that tracks no items. No record has an owner, and there is one checkpoint, at the end.

#include "change_buffer.hpp"
#include "durable_adapter.hpp"
#include "sink_calls.hpp"

#include <weirline/database.hpp>
#include <weirline/simple_work.hpp>

#include <mutex>

namespace weirline {
namespace {

class DirectSink final : public StageWork {
public:
    DirectSink(std::unique_ptr<Sink> sink, OutputRules rules, StageOptions options, bool is_fresh)
        : sink_(std::move(sink)), rules_(rules), options_(std::move(options)), is_fresh_(is_fresh) {}

    void open(const StageSetup& setup) override {
        cancelled_ = setup.cancelled;
        const Recovery recovery{
            .mode = Recovery::Mode::withheld, .is_fresh = is_fresh_, .notes = setup.notes};
        call([&](const std::stop_token& stop) { sink_->open(recovery, stop); });
        state::append_change(block_, {.kind = Change::Kind::begin});
        if (rules_.rolls_back) return;
        spool_.emplace("").script(
            "PRAGMA journal_mode = OFF; CREATE TABLE blocks(changes BLOB); "
            "CREATE TABLE documents(name BLOB PRIMARY KEY) WITHOUT ROWID; BEGIN");
    }

    std::unique_ptr<Worker> make_worker() override {
        return worker_from([this, entry = Entry()](Call& call) mutable {
            entry.bytes.clear();
            entry.is_skipped = false;
            sink_->encode(call.input().as<Record>(), entry);
            if (!entry.is_skipped) add(entry);
            return Step::done;
        });
    }

    void finish() override {
        if (!is_broken_) flush();
    }

    void publish() override {
        checkpoint();
        if (spool_) call([&](const std::stop_token& stop) { sink_->apply(spooled(), stop); });
        sink_->publish();
        checkpoint();
        is_closed_ = true;
        sink_->close(false);
    }

    void withhold() override {
        if (is_closed_) return;
        if (spool_) sink_->keep_unfinished(spooled());
        sink_->close(false);
    }

private:
    Batch spooled() {
        return {1, [this](const std::function<void(const Change&)>& visit) {
                    for (auto rows = spool_->query("SELECT changes FROM blocks"); rows.next();)
                        state::each_change_in(rows.bytes(0), visit);
                }};
    }

    void call(const std::function<void(const std::stop_token&)>& action) const {
        rules_.rolls_back ? action(cancelled_) : state::call_sink(options_, cancelled_, action);
    }

    void add(const Entry& entry) try {
        const std::lock_guard lock(mutex_);
        if (rules_.documents == OutputRules::Documents::shared && spool_) {
            spool_->run("INSERT OR IGNORE INTO documents VALUES (?)", {Blob{entry.document}});
            if (spool_->changes() > 0)
                state::append_change(block_, {Change::Kind::remove, {.document = entry.document}});
        }
        state::append_change(block_, {.entry = entry.bytes});
        if (block_.size() >= state::change_block.count) flush();
    } catch (...) {
        Error error = current_error();
        error.severity = Severity::fatal;
        throw StageError(std::move(error));
    }

    void flush() {
        is_broken_ = true;
        if (spool_) {
            spool_->run("INSERT INTO blocks VALUES (?)", {Blob{block_}});
        } else {
            sink_->apply({++batches_, [this](const auto& visit) { state::each_change_in(block_, visit); }},
                         {});
        }
        block_.clear();
        is_broken_ = false;
    }

    void checkpoint() {
        sink_->sync();
        sink_->committed();
    }

    const std::unique_ptr<Sink> sink_;
    const OutputRules rules_;
    const StageOptions options_;
    const bool is_fresh_;
    std::stop_token cancelled_;
    std::mutex mutex_;
    std::string block_;
    std::optional<Database> spool_;  // For a sink that gets everything as one batch.
    std::uint64_t batches_ = 0;
    bool is_broken_ = false;
    bool is_closed_ = false;
};

}  // namespace

SinkFactory as_sink(DurableSinkFactory make_sink) {
    return
        [make_sink = std::move(make_sink)] { return std::make_unique<state::DurableAdapter>(make_sink()); };
}

WorkFactory without_state(SinkFactory make_sink, OutputRules rules, StageOptions options, bool is_fresh) {
    return [make_sink = std::move(make_sink), rules, options = std::move(options), is_fresh] {
        return std::make_unique<DirectSink>(make_sink(), rules, options, is_fresh);
    };
}

WorkFactory without_state(DurableSinkFactory make_sink) {
    return without_state(as_sink(std::move(make_sink)), {.rolls_back = true});
}

}  // namespace weirline
