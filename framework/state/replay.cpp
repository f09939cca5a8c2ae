#include "replay.hpp"

#include <weirline/simple_work.hpp>
#include <weirline/suggest.hpp>

#include <algorithm>

namespace weirline::state {
namespace {

class Replay final : public StageWork {
public:
    Replay(std::map<std::string, Entrance> entrances, std::shared_ptr<RunState> state)
        : entrances_(std::move(entrances)), state_(std::move(state)), settings_(state_->settings()) {}

    std::unique_ptr<Worker> make_worker() override {
        return worker_from([this](Call& call) {
            if (!last_ && !begin(call)) return Step::done;
            return send_failure(call) || send_deferred(call) ? Step::more : Step::done;
        });
    }

private:
    bool is_retry() const { return settings_.purpose == Purpose::retry; }

    bool begin(Call& call) {
        last_ = state_->last_earlier_failure();
        if (!settings_.lists_input()) return true;
        while (state_->queue().await_written(!call.tracking().awaits_receipts()) > 0) {
            if (call.stop_token().stop_requested()) return false;
        }
        const auto cut = call.tracking().find_cut();
        state_->parts().listing.end(cut);
        const auto database = state_->store().lock();
        set_holds(*database, fact::ended, true);
        database->run("DELETE FROM advice");
        if (cut)
            database->run("INSERT INTO advice VALUES (?, ?)",
                          {cut->first, settings_.secrets->hide(cut->second)});
        last_ = state_->parts().failures.last_number();
        return true;
    }

    // A failure of this run has had its attempts. An item that is about to be pruned needs no mending.
    bool is_wanted(const StoredFailure& stored) const {
        if (is_retry()) return true;
        if (stored.cause == Cause::contested) return stored.item != 0;
        if ((stored.cause != Cause::transient && !settings_.retries_all) ||
            stored.number > state_->last_earlier_failure())
            return false;
        const Listing& listing = state_->parts().listing;
        const auto& outputs = state_->outputs();
        return !listing.is_complete() || listing.is_present(stored.item) || outputs.empty() ||
               !std::ranges::all_of(outputs, [](const Output& output) { return output.prune().is_on; });
    }

    bool send_failure(Call& call) {
        std::optional<StoredFailure> stored;
        std::optional<ItemRow> row;
        std::string name;
        {
            const auto database = state_->store().lock();
            FailureTable& failures = state_->parts().failures;
            stored = failures.next(number_, false);
            if (!stored || stored->number > *last_) return false;
            number_ = stored->number;
            if (!is_wanted(*stored)) return true;
            failures.load_body(*stored);
            row = find_item(*database, stored->item);
            for (const Output& output : state_->outputs()) {
                if (output.names_documents_by_item())
                    name = database
                               ->bytes("SELECT document FROM parts WHERE item = ? AND output = ?",
                                       {stored->item, output.number()})
                               .value_or(name);
            }
        }
        FailedRecord& failed = stored->failed;
        const Entrance* entrance = find_entrance(failed, call.notes());
        if (entrance == nullptr) return true;

        const std::shared_ptr<KeptItem> item = state_->queue().make_item();
        if (row) {
            item->row = *row;
            item->digests_records = row->records.has_value();
        } else if (!entrance->is_above_items) {
            // It comes from a failure file, which does not say what its item was.
            item->row = {.position = state_->parts().admission.new_position(),
                         .id = digest_of({to_line(failed, ""), std::to_string(milliseconds_now())})};
            item->is_new = true;
        }
        item->name = name.empty() ? to_hex(item->row.id) : name;
        item->retried_failure = stored->number;
        item->counts = is_retry() && !entrance->is_above_items;
        item->is_part = !is_retry() && stored->cause != Cause::contested;
        item->number = failed.item;
        item->key = failed.key;
        const auto has_version = [](const auto& maker) { return maker.second.version.has_value(); };
        item->version = row && std::ranges::any_of(settings_.item_makers, has_version) ? row->version : 0;
        item->longest_age = settings_.shortest_refresh.value_or(forever);
        item->postmark = failed.postmark;
        item->reentry = reentry_of(failed.at, *entrance);
        state_->queue().begin(item, call.stop_token());
        call.tracking().begin_item(item);
        call.emit(std::move(failed.record));
        return true;
    }

    Reentry reentry_of(Reentry at, const Entrance& entrance) const {
        // It has yet to be given its key.
        if (at.after == at.stage || (entrance.is_source && entrance.output != at.stage))
            return {.stage = entrance.output};
        if (entrance.is_source) return {.stage = at.stage, .after = entrance.output};
        if (!at.after.empty()) at.after = entrances_.at(at.after).output;
        return at;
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
        notes.warn(
            "what failed in the source " + in_quotes(at.stage) +
            R"( cannot be sent back in; mend the input and use "weirline run", or give it up with "weirline dismiss")");
        return nullptr;
    }

    bool send_deferred(Call& call) {
        if (!settings_.lists_input()) return false;
        number_ = *last_;
        RunState::Parts& parts = state_->parts();
        auto deferred = parts.admission.next_deferred([&](Position position) {
            const auto lock = state_->store().lock();
            return parts.documents.is_rebuilt(position);
        });
        if (!deferred) return false;
        const auto item = std::make_shared<DeferredItem>();
        item->identity = deferred->identity;
        item->reason = deferred->reason;
        item->counts = false;
        item->reentry = {.stage = deferred->gate};
        call.tracking().begin_item(item);
        call.emit(std::move(deferred->record));
        return true;
    }

    const std::map<std::string, Entrance> entrances_;
    const std::shared_ptr<RunState> state_;
    const Settings& settings_;
    std::int64_t number_ = 0;
    std::optional<std::int64_t> last_;
};

}  // namespace

StagePlan replay_source(std::map<std::string, Entrance> entrances, const Settings& settings,
                        std::shared_ptr<RunStateSource> states) {
    std::string name = "retry";
    while (entrances.contains(name)) name += "'";
    return {.name = std::move(name),
            .kind = "retry",
            .role = Role::source,
            .shape = Shape::one_to_many,
            .execution = Execution::blocking,
            .make_work =
                [entrances = std::move(entrances), states = std::move(states)] {
                    return std::make_unique<Replay>(entrances, states->get());
                },
            .wiring = {.begins_items = true,
                       .reenters = true,
                       .follows_items = settings.lists_input(),
                       .is_hidden = settings.purpose != Purpose::retry}};
}

}  // namespace weirline::state
