#include "output.hpp"

#include "change_buffer.hpp"
#include "durable_adapter.hpp"
#include "sink_calls.hpp"

#include <weirline/suggest.hpp>

namespace weirline::state {
namespace {

constexpr std::int64_t most_outputs = 62;

std::int64_t as_number(bool value) { return value ? 1 : 0; }

[[noreturn]] void refuse(const std::string& why) { throw StageError("state", why, Severity::fatal); }

}  // namespace

Output::Output(Setup setup) : setup_(std::move(setup)) {
    if (auto* adapter = dynamic_cast<DurableAdapter*>(setup_.sink.get())) {
        durable_sink_ = &adapter->inner();
        setup_.rules.retention.prune.is_on = durable_sink_->prunes();
    }
}

void Output::call(const std::function<void(const std::stop_token&)>& action) const try {
    setup_.rules.rolls_back ? action(setup_.cancelled) : call_sink(setup_.options, setup_.cancelled, action);
} catch (const StageError& trouble) {
    Error error = trouble.error();
    if (error.kind == "timeout") {
        error.message =
            "stage " + in_quotes(stage()) + " waited for its output, which may be locked: " + error.message;
    } else if (error.kind == "constraint") {
        error.message +=
            "; mend the input or the constraint and run again (under a state, a mended item needs a new "
            "version or --fresh)";
    }
    throw StageError(std::move(error));
}

void Output::open(StateStore& store,
                  const std::function<Recovery(std::optional<std::string>)>& recovery_for) {
    store_ = &store;
    Database& database = store.database();
    database.run("INSERT OR IGNORE INTO outputs(stage) VALUES (?)", {stage()});
    std::optional<std::string> mark;
    bool was_log = false;
    {
        auto row = database.query(
            "SELECT number, mark, batch, has_documents, is_log, has_gaps FROM outputs WHERE stage = ?",
            {stage()});
        row.next();
        number_ = row.number(0);
        if (!row.is_null(1)) mark = row.bytes(1);
        batch_ = row.number(2);
        is_new_to_state_ = row.is_null(3);
        if (!is_new_to_state_ && row.number(3) != as_number(has_documents()))
            refuse("stage " + in_quotes(stage()) +
                   " cannot start or stop having documents; undo that, or start over with --fresh");
        was_log = row.number(4) != 0;
        has_gaps_ = row.number(5) != 0;
    }
    if (number_ > most_outputs)
        refuse("a state can have at most " + std::to_string(most_outputs) + " outputs");

    if (!mark && holds(database, fact::has_output))
        notes().warn("this output is new, and gets only the items that run from now on; --fresh fills it");
    const Recovery recovery = recovery_for(std::move(mark));
    SinkStatus status;
    call([&](const std::stop_token& stop) { status = sink().open(recovery, stop); });
    has_unique_keys_ = status.has_unique_keys;
    has_gaps_ = has_gaps_ || status.is_new_log;
    has_removed_ = true;  // An earlier run may have been cut off before it could compact.
    if (!setup_.rules.rolls_back) check_batches(static_cast<std::int64_t>(status.last_batch));
    is_batch_open_ = is_batch_open_ || status.wants_batch;
    if (was_log && !is_log()) stop_being_log();
}

void Output::check_batches(std::int64_t applied) {
    Database& database = store_->database();
    const std::int64_t first_waiting =
        database.number("SELECT min(batch) FROM batches WHERE output = ?", {number_}).value_or(batch_ + 1);
    if (applied + 1 < first_waiting || applied > batch_) {
        refuse("the output of stage " + in_quotes(stage()) +
               " is missing or is another, though the state says that it was written; put it back as it was, "
               "or start over with --fresh");
    }
    applied_ = applied;
    has_old_batch_ = applied_ < batch_;
    // Even an empty first batch makes the output, or takes the place of an older one.
    is_batch_open_ = batch_ == 0;
}

void Output::stop_being_log() {
    remove(retired_owner);
    if (!std::exchange(has_gaps_, false)) return;
    store_->database().run("UPDATE items SET flags = flags | ?, records = NULL WHERE holds & ?",
                           {std::int64_t{ItemRow::rerun}, static_cast<std::int64_t>(bit())});
    notes().warn("every item runs again, because the log that this output was has been moved away");
}

void Output::add(const Change& change) {
    append_change(block_, change);
    if (block_.size() >= change_block.count) flush();
}

void Output::remove(Owner owner, std::string_view document) {
    has_removed_ = true;
    add({Change::Kind::remove, {.owner = owner, .document = document}});
}

void Output::flush() {
    if (block_.empty()) return;
    if (setup_.rules.rolls_back) {
        sink().apply({static_cast<std::uint64_t>(++batch_),
                      [this](const auto& visit) { each_change_in(block_, visit); }},
                     {});
    } else {
        store_->database().run("INSERT INTO batches VALUES (NULL, ?, ?, ?)",
                               {number_, batch_ + 1, Blob{block_}});
        is_batch_open_ = true;
    }
    block_.clear();
}

void Output::end_batch() {
    flush();
    if (!std::exchange(is_batch_open_, false)) return;
    // So that a batch without changes is known to wait too.
    store_->database().run("INSERT INTO batches VALUES (NULL, ?, ?, x'')", {number_, ++batch_});
}

void Output::save() {
    store_->database().run(
        "UPDATE outputs SET mark = ?, batch = ?, has_documents = ?, is_log = ?, has_gaps = ? WHERE number = "
        "?",
        {Blob{mark_}, batch_, as_number(has_documents()), as_number(is_log()), as_number(has_gaps_),
         number_});
}

bool Output::has_waiting_entries() {
    return (!setup_.rules.rolls_back && applied_ < batch_) ||
           store_->database().number("SELECT 1 FROM held WHERE output = ?", {number_});
}

void Output::each_stored_change(const std::function<void(const Change&)>& visit) const {
    std::string block;
    for (std::int64_t last = 0;;) {
        {
            const auto database = store_->lock();
            auto row = database->query(
                "SELECT number, changes FROM batches WHERE output = ? AND number > ? AND batch <= ? ORDER BY "
                "number LIMIT 1",
                {number_, last, batch_});
            if (!row.next()) return;
            last = row.number(0);
            block = row.bytes(1);
        }
        each_change_in(block, visit);
    }
}

// Gives the removals first, and leaves out the records that a later change removes.
void Output::each_net_change(const std::function<void(const Change&)>& visit) const {
    Database removals("");
    removals.script(
        "PRAGMA journal_mode = OFF; CREATE TABLE last(owner INTEGER PRIMARY KEY, place INTEGER); BEGIN");
    std::int64_t place = 0;
    each_stored_change([&](const Change& change) {
        ++place;
        if (change.kind != Change::Kind::remove) return;
        removals.run("REPLACE INTO last VALUES (?, ?)", {change.part.owner, place});
        visit(change);
    });
    place = 0;
    each_stored_change([&](const Change& change) {
        ++place;
        if (change.kind != Change::Kind::remove &&
            removals.number("SELECT place FROM last WHERE owner = ?", {change.part.owner}) < place)
            visit(change);
    });
}

Batch Output::stored_batch() const {
    const bool nets = !is_log() && (has_unique_keys_ || has_old_batch_);
    return {static_cast<std::uint64_t>(batch_),
            [this, nets](const auto& visit) { nets ? each_net_change(visit) : each_stored_change(visit); },
            bool(setup_.on_refusal)};
}

void Output::apply_or_put_off(bool may_put_off, bool has_items) {
    // With documents, an item's new records wait for its document instead.
    is_put_off_ = may_put_off && has_items && has_unique_keys_ && !has_documents() && !is_log();
    try {
        if (!is_put_off_) apply();
    } catch (const StageError& trouble) {
        if (!may_put_off || trouble.error().kind != "constraint") throw;
        is_put_off_ = true;
        is_stalled_ = false;
    }
}

void Output::rehearse() const try {
    if (setup_.rules.rolls_back || applied_ == batch_) return;
    call([&](const std::stop_token& stop) { sink().rehearse(stored_batch(), stop); });
} catch (const StageError& trouble) {
    // Other trouble may pass. If apply() meets it too, the next run finishes the swap, and no work is lost.
    if (trouble.error().kind == "constraint") throw;
}

void Output::keep_unfinished() {
    if (!setup_.rules.rolls_back) sink().keep_unfinished(stored_batch());
}

void Output::apply() {
    if (setup_.rules.rolls_back || applied_ == batch_ || std::exchange(is_stalled_, true)) return;
    call([&](const std::stop_token& stop) { sink().apply(stored_batch(), stop); });
    applied_ = batch_;
    take_applied();
    is_stalled_ = false;
}

// Both are part of one checkpoint, so a crash neither loses nor repeats a refusal.
void Output::take_applied() {
    if (!store_->lock()->number("SELECT 1 FROM batches WHERE output = ? AND batch <= ?", {number_, applied_}))
        return;
    const auto database = store_->lock();
    if (setup_.on_refusal)
        sink().each_refusal([this](const Refusal& refusal) { setup_.on_refusal(*this, refusal); },
                            setup_.cancelled);
    database->run("DELETE FROM batches WHERE output = ? AND batch <= ?", {number_, applied_});
}

void Output::compact() {
    sink().compact(setup_.cancelled);
    has_removed_ = false;
}

}  // namespace weirline::state
