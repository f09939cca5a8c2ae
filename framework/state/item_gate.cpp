#include "item_gate.hpp"

#include "folder.hpp"
#include "rebuild.hpp"
#include "replay.hpp"
#include "since_table.hpp"

#include <weirline/simple_work.hpp>

namespace weirline::state {
namespace {

constexpr std::string_view gate_suffix = " (items)";
// Deep enough that skipping is not mostly the waking of threads.
constexpr Buffer gate_buffer{256, mebibytes(1)};

Database copy_of_state(const std::string& folder) {
    const std::string path = current_database(folder);
    if (!has_database(path)) return open_database("", false);
    Database copy("");
    copy.copy_from(read_database(path));
    return copy;
}

bool is_in_shard(const Identity& identity, Shard shard) {
    return static_cast<std::uint64_t>(first_bits_of(identity.spelt_id)) % shard.count == shard.index;
}

class ItemsOfState final : public KnownItems {
public:
    ItemsOfState(const std::string& stage, const StageSettings& own, std::shared_ptr<RunState> state)
        : gate_(gate_name(stage)),
          refresh_(own.refresh),
          state_(std::move(state)),
          identifier_(stage, own, state_->settings().folder, false) {}

    Standing standing(const Record& record) override {
        Record unused;
        Arrival arrival{
            .gate = gate_, .record = unused, .identity = identifier_.identify(record), .refresh = refresh_};
        return is_in_shard(arrival.identity, state_->settings().shard)
                   ? state_->parts().admission.standing(arrival)
                   : Standing::done;
    }

    void keep(const Record& record) override {
        state_->parts().admission.note_unreadable(identifier_.identify(record));
    }

private:
    const std::string gate_;
    const std::optional<Duration> refresh_;
    const std::shared_ptr<RunState> state_;
    Identifier identifier_;
};

// Decides as a run would, on a copy of the state.
struct Survey {
    explicit Survey(const Settings& settings)
        : store(settings.folder, copy_of_state(settings.folder)),
          listing(settings, false),
          admission(settings, store, listing, queue) {}

    StateStore store;
    Listing listing;
    CommitQueue queue{CommitQueue::Order::none};
    Admission admission;
};

class Gate final : public StageWork {
public:
    explicit Gate(GateSettings settings)
        : settings_(std::move(settings)),
          run_(*settings_.run),
          name_(gate_name(settings_.stage)),
          state_(settings_.states ? settings_.states->get() : nullptr),
          identifier_(settings_.stage, settings_.own, run_.folder, settings_.follows_keys) {}

    void open(const StageSetup& /*setup*/) override {
        if (run_.purpose == Purpose::survey) survey_.emplace(run_);
    }

    std::unique_ptr<Worker> make_worker() override {
        return worker_from([this](Call& call) {
            pass(call);
            return Step::done;
        });
    }

private:
    void pass(Call& call) {
        auto& record = call.input().as<Record>();
        Arrival arrival{.gate = name_,
                        .record = record,
                        .identity = {},
                        .refresh = settings_.own.refresh,
                        .is_only_one = settings_.own.fetches_items};
        if (state_) locate(call, arrival);
        Identity& identity = arrival.identity;
        if (!arrival.deferred_as) {
            identity = identifier_.identify(record);
            if (!is_in_shard(identity, run_.shard)) return;
            if (run_.gives_keys && !identity.is_keyed)
                identity.id = identity.spelt_id =
                    digest_of({bytes_of(identity.id), std::to_string(count_repeat(identity.id))});
        }
        const std::uint64_t number = arrived_++;
        if (arrived_ >= settings_.most_items) call.tracking().end_items();
        if (number >= settings_.most_items) return;
        if (survey_) return count_if_left(call, arrival);

        const std::shared_ptr<KeyedItem> item = state_ ? admit(call, arrival) : make_item(arrival);
        if (!item) return;
        item->number = number;
        item->version = settings_.own.version ? identity.version : 0;
        item->longest_age =
            identity.lacks_version || arrival.is_refreshed ? Duration() : arrival.refresh.value_or(forever);
        call.tracking().begin_item(item);
        const std::size_t bytes = record.byte_size();
        call.emit_value(std::move(call.input()), bytes);
    }

    // Finds out where in the input the record stands. A source's own records come in order.
    void locate(Call& call, Arrival& arrival) {
        Listing& listing = state_->parts().listing;
        if (settings_.follows_source && arrived_ > 0 && !listing.has_ended()) return;
        const Origin origin = call.origin();
        listing.note_items_from(origin.source);
        if (!settings_.follows_source) arrival.rank = rank_of(origin);
        if (const auto* deferred = dynamic_cast<const DeferredItem*>(origin.provenance.tracked.get())) {
            arrival.identity = deferred->identity;
            arrival.deferred_as = deferred->reason;
        }
        // Ranks on a queue are times, and are compared between runs.
        const auto& postmark = arrival.record.postmark;
        if (run_.acknowledges)
            arrival.rank = postmark && postmark->rank > 0
                               ? postmark->rank
                               : began_ns_ + static_cast<std::int64_t>(origin.item);
    }

    std::shared_ptr<KeyedItem> admit(Call& call, Arrival& arrival) {
        const std::int64_t mark = run_.acknowledges ? mark_of_message(arrival) : 0;
        for (const Output& output : state_->outputs()) {
            if (DurableSink* sink = output.durable_sink()) sink->saw_item(bytes_of(arrival.identity.id));
        }
        const std::shared_ptr<const Cursor> cursor = settings_.own.since ? arrival.record.since : nullptr;
        const std::string since = cursor ? settings_.own.since->value.render(arrival.record) : "";
        if (cursor) check_comparable(since, *cursor, call.notes());
        const Admission::Verdict verdict = state_->parts().admission.admit(arrival);
        if (cursor && cursor->number != 0 && !since.empty())
            SinceTable(*state_->store().lock()).note(*cursor, arrival.position, since);
        CommitQueue& queue = state_->queue();
        if (verdict.stored) {
            queue.begin(verdict.stored, call.stop_token());
            verdict.stored->settle(false, true);
        }
        const std::shared_ptr<KeptItem>& item = verdict.item;
        if (!item) {
            call.tracking().skip_item(verdict.had_failed);
            return nullptr;
        }
        if (std::ranges::any_of(state_->outputs(), &Output::names_documents_by_item))
            item->name = identifier_.name_of(arrival.record, arrival.identity);
        // If this throws, the item has not begun, and runs in the next run.
        const bool digests = arrival.identity.has_file_stamp && !run_.is_temporary() && !item->row.file;
        if (digests) item->row.file = digest_file(arrival.record);
        load_file(arrival.record);
        if (run_.acknowledges) {
            item->row.rank = arrival.rank;
            item->row.mark = mark;
            item->receipt.emplace(call.defer_settling());
        }
        give_key(*item, arrival, item->row.edition);
        if (item->is_member && run_.gives_keys)
            item->key = to_hex(digest_of({item->key, std::to_string(item->row.content)}));
        queue.begin(item, call.stop_token());
        return item;
    }

    static void check_comparable(const std::string& value, const Cursor& cursor, Notes& notes) {
        if (value.empty() || cursor.value.text().empty() || cursor_value(value).type() == cursor.value.type())
            return;
        notes.warn(
            R"("since" stays where it is, because it cannot compare numbers with text; see its "value" and "first")");
    }

    std::int64_t mark_of_message(Arrival& arrival) const {
        const std::int64_t mark = arrival.record.postmark ? arrival.record.postmark->mark : 0;
        // A queue has no next run in which an unknown version would run again.
        if (std::exchange(arrival.identity.lacks_version, false))
            arrival.identity.version = mark > 0 ? mark : content_of(arrival.record);
        return mark == Postmark::unmarked ? mark_of_format_1(state_->parts().admission.sealed_epoch()) : mark;
    }

    std::shared_ptr<KeyedItem> make_item(const Arrival& arrival) const {
        auto item = std::make_shared<KeyedItem>();
        load_file(arrival.record);
        give_key(*item, arrival, 0);
        return item;
    }

    // A changed item gets a new key, or a service would take it for a repeat.
    void give_key(KeyedItem& item, const Arrival& arrival, std::int64_t edition) const {
        if (!run_.gives_keys) return;
        item.key = to_hex(
            digest_of({bytes_of(arrival.identity.spelt_id), std::to_string(arrival.identity.version)}));
        const auto& given = arrival.record.postmark;
        const auto bits =
            static_cast<std::uint64_t>(first_bits_of(digest_of({item.key, std::to_string(edition)})));
        // What is made of messages that belong together still does.
        item.postmark = std::make_shared<const Postmark>(Postmark{
            given && given->mark > 0 ? given->mark : static_cast<std::int64_t>(bits >> 3U | 1U), edition});
    }

    void count_if_left(Call& call, Arrival& arrival) {
        const Admission::Verdict verdict = survey_->admission.admit(arrival);
        if (!verdict.item) return call.tracking().skip_item(verdict.had_failed);
        call.tracking().begin_item(std::make_shared<KeyedItem>());
        call.emit(Record());
    }

    // Equal lines are two items, so they need two keys.
    std::int64_t count_repeat(const Digest& id) {
        if (!repeats_) {
            repeats_.emplace("");
            repeats_->script(
                "PRAGMA journal_mode = OFF; PRAGMA cache_size = -16000; CREATE TABLE seen(id BLOB PRIMARY "
                "KEY, times INTEGER) WITHOUT ROWID; BEGIN");
        }
        return *repeats_->number(
            "INSERT INTO seen VALUES (?, 1) ON CONFLICT DO UPDATE SET times = times + 1 RETURNING times",
            {Blob{bytes_of(id)}});
    }

    const GateSettings settings_;
    const Settings& run_;
    const std::string name_;
    const std::shared_ptr<RunState> state_;
    const std::int64_t began_ns_ = milliseconds_now() * 1'000'000;
    Identifier identifier_;
    std::optional<Survey> survey_;
    std::optional<Database> repeats_;
    std::uint64_t arrived_ = 0;
};

}  // namespace

std::string gate_name(const std::string& stage) { return stage + std::string(gate_suffix); }

std::string owner_of(const std::string& stage) {
    return stage.substr(0, stage.size() - (stage.ends_with(gate_suffix) ? gate_suffix.size() : 0));
}

void provide_known_items(StagePlan& stage, const StageSettings& own, std::shared_ptr<RunStateSource> states) {
    stage.make_work = [make_work = stage.make_work, name = stage.name, own, states = std::move(states)] {
        std::unique_ptr<StageWork> work = make_work();
        work->know_items(std::make_shared<ItemsOfState>(name, own, states->get()));
        return work;
    };
}

StagePlan item_gate(GateSettings settings) {
    return {.name = gate_name(settings.stage),
            .kind = "items",
            .execution = Execution::blocking,
            .options = {.concurrency = 1, .buffer = gate_buffer},
            .from = {settings.stage},
            .make_work = [settings] { return std::make_unique<Gate>(settings); },
            .wiring = {.begins_items = true, .part_of = settings.stage}};
}

}  // namespace weirline::state
