#include "admission.hpp"

#include "failure_table.hpp"

namespace weirline::state {
namespace {

using Reason = DeferredRecords::Reason;

// Enough for twelve million items, and used only as far as needed. A run that never ends gets less, so that
// its memory stays flat.
Bytes memory_for(const Settings& settings, std::size_t mebibytes_if_it_ends) {
    return mebibytes(settings.may_never_end ? 1 : mebibytes_if_it_ends);
}

std::int64_t in_milliseconds(Duration time) {
    return std::chrono::duration_cast<std::chrono::milliseconds>(time).count();
}

}  // namespace

Admission::Admission(const Settings& settings, StateStore& store, Listing& listing, CommitQueue& queue)
    : settings_(settings),
      store_(store),
      listing_(listing),
      queue_(queue),
      sealed_epoch_(get_fact(store.database(), fact::sealed_epoch)),
      first_epoch_(get_fact(store.database(), fact::last_epoch) + 1),
      last_epoch_(first_epoch_ - 1),
      last_position_(get_fact(store.database(), fact::last_position)),
      index_(*store.database().number("SELECT count(*) FROM items"), memory_for(settings, 256)),
      versions_(memory_for(settings, 96), last_position_) {
    load(store.database());
}

void Admission::load(Database& database) {
    // Backwards, so that the first of equal lines is found first.
    for (auto rows = database.query("SELECT position, id, version, time, flags, holds, epoch FROM "
                                    "items ORDER BY position DESC");
         rows.next();) {
        const Position position = rows.number(0);
        Digest id{};
        rows.bytes(1).copy(id.data(), id.size());
        index_.prefetch(id);
        versions_.set(position, rows.number(2));
        const std::int64_t time = rows.number(3);
        const auto flags = static_cast<std::uint32_t>(rows.number(4));
        const auto& refresh = settings_.shortest_refresh;
        if ((flags & (ItemRow::left | ItemRow::rerun | ItemRow::shared)) != 0 ||
            (refresh && std::max<std::int64_t>(began_ - time, 0) >= in_milliseconds(*refresh)))
            needs_look_.insert(position);
        listing_.add_known(position, (flags & ItemRow::left) != 0, static_cast<OutputSet>(rows.number(5)));
        if (rows.number(6) > sealed_epoch_) unsealed_.insert(position);
        if ((flags & ItemRow::left) == 0)
            done_between_ = {std::min(done_between_[0], time), std::max(done_between_[1], time)};
        index_.add(id, position);
    }
    for (auto rows =
             database.query("SELECT item FROM failures WHERE item > 0 UNION SELECT item FROM pending");
         rows.next();)
        needs_look_.insert(rows.number(0));
    if (!settings_.acknowledges) return;
    for (auto rows = database.query("SELECT position, rank FROM items"); rows.next();)
        ranks_.set(rows.number(0), rows.number(1));
}

Admission::Verdict Admission::admit(Arrival& arrival) {
    const std::lock_guard lock(mutex_);
    Verdict verdict = arrival.identity.is_keyed ? admit_by_key(arrival) : admit_by_content(arrival);
    counted_twice_ += arrival.deferred_as ? 1 : 0;
    return verdict;
}

KnownItems::Standing Admission::standing(Arrival& arrival) {
    using Standing = KnownItems::Standing;
    const std::lock_guard lock(mutex_);
    const Position position = find_keyed(arrival.identity);
    if (position == 0) return Standing::unknown;
    if (versions_.get(position) != arrival.identity.version) return Standing::due;
    if (!needs_look_.contains(position)) return Standing::done;
    const ItemRow row = row_of(position);
    return is_due(row, arrival) || row.has(ItemRow::shared) ? Standing::due : Standing::done;
}

void Admission::note_unreadable(const Identity& identity) {
    const std::lock_guard lock(mutex_);
    if (const Position position = find_keyed(identity); position != 0) listing_.see(position);
}

ItemRow Admission::row_of(Position position) {
    return find_item(*store_.lock(), position).value_or(ItemRow());
}

Admission::Verdict Admission::admit_by_content(Arrival& arrival) {
    const Identity& identity = arrival.identity;
    const Position earlier = index_.take(identity.id);
    const Position position = earlier == 0 ? new_position() : earlier;
    listing_.see(position);
    if (earlier == 0 || identity.lacks_version || versions_.get(position) != identity.version ||
        (needs_look_.contains(position) && is_due(row_of(position), arrival))) {
        Verdict verdict = start(arrival, position, ++last_epoch_, 0);
        verdict.item->is_new = earlier == 0;
        return verdict;
    }
    return pass_over(arrival, position);
}

Admission::Verdict Admission::admit_by_key(Arrival& arrival) {
    const Identity& identity = arrival.identity;
    Position position = find_keyed(identity);
    if (position == 0) {
        position = new_position();
        if (!arrival.is_only_one) index_.add(identity.id, position);
        listing_.see(arrival.position = position);
        ranks_.set(position, arrival.rank);
        return start_anew(arrival, position);
    }
    const bool is_first = listing_.see(arrival.position = position);
    if (is_first && index_.twin_of(position) != 0) merge_twins(position);
    const bool is_latest = arrival.deferred_as || arrival.rank >= ranks_.get(position);
    if (is_latest && !arrival.deferred_as) ranks_.set(position, arrival.rank);

    if (const auto waiting =
            is_first || arrival.deferred_as ? std::nullopt : deferred_.outranked_version(position)) {
        if (waiting == identity.version) {
            deferred_.add(position, Reason::outranked, identity, arrival.gate, arrival.record);
            return {};
        }
        if (is_latest) deferred_.drop(position);
    }
    if (versions_.get(position) == identity.version) return admit_same_version(arrival, position, is_first);
    if (is_latest) return admit_other_version(arrival, position, is_first);
    note_outranked(position, identity.version);
    return {};
}

Admission::Verdict Admission::admit_same_version(Arrival& arrival, Position position, bool is_first) {
    if (const Pass pass = is_first ? Pass() : passes_.get(position);
        pass.epoch != 0 && (arrival.deferred_as != Reason::sibling || pass.epoch >= first_epoch_))
        return admit_member(arrival, position, pass);
    if (arrival.identity.lacks_version ||
        (needs_look_.contains(position) && is_due(row_of(position), arrival)))
        return start_anew(arrival, position);
    Verdict passed = pass_over(arrival, position);
    if (!unsealed_.contains(position) || arrival.is_only_one) return passed;
    const std::int64_t content = content_of(arrival.record);
    passes_.set(position, {row_of(position).epoch, content});
    passed.item = resume_member(arrival, position, content).item;
    return passed;
}

Admission::Verdict Admission::admit_other_version(Arrival& arrival, Position position, bool is_first) {
    const std::int64_t version = arrival.identity.version;
    if (is_first && is_only_touched(position, arrival)) return admit_same_version(arrival, position, true);
    if (!settings_.acknowledges && !arrival.deferred_as &&
        store_.lock()->number("SELECT 1 FROM outranked WHERE item = ? AND version = ? AND since < ?",
                              {position, version, first_epoch_})) {
        // The version that won may still come. Until then the item stands as it is.
        if (may_defer(arrival))
            deferred_.add(position, Reason::outranked, arrival.identity, arrival.gate, arrival.record);
        note_outranked(position, version);
        return {};
    }
    if (!is_first) note_outranked(position, versions_.get(position));
    if (!arrival.deferred_as) deferred_.drop(position);
    return start_anew(arrival, position);
}

Admission::Verdict Admission::admit_member(Arrival& arrival, Position position, Pass pass) {
    const std::int64_t content = content_of(arrival.record);
    if (arrival.deferred_as != Reason::member) {
        if (content == pass.first_content || !deferred_.add_content(position, pass.epoch, content)) return {};
        if (pass.epoch < first_epoch_) return resume_member(arrival, position, content);
    }
    Verdict verdict = start(arrival, position, pass.epoch, content);
    verdict.item->is_member = true;
    return verdict;
}

// A record's content may differ from run to run, as when it holds a cursor. So one that is not recognised
// runs only if the listing turns out to have more records for the key than have been done.
Admission::Verdict Admission::resume_member(Arrival& arrival, Position position, std::int64_t content) {
    const ItemRow row = row_of(position);
    if (row.content == content || (settings_.acknowledges && row.has(ItemRow::unowned)) ||
        store_.lock()->number("SELECT 1 FROM members WHERE item = ? AND content = ?", {position, content}))
        return {};
    if (may_defer(arrival))
        deferred_.add(position, Reason::member, arrival.identity, arrival.gate, arrival.record);
    if (!settings_.acknowledges) return {};
    Verdict verdict = start(arrival, position, row.epoch, content);
    verdict.item->is_member = true;
    return verdict;
}

bool Admission::is_due(const ItemRow& row, Arrival& arrival) const {
    arrival.is_refreshed =
        arrival.refresh && std::max<std::int64_t>(began_ - row.time, 0) >= in_milliseconds(*arrival.refresh);
    return row.has(ItemRow::rerun) || arrival.deferred_as == Reason::sibling || arrival.is_refreshed;
}

bool Admission::is_only_touched(Position position, Arrival& arrival) {
    if (!arrival.identity.has_file_stamp) return false;
    const std::optional<std::int64_t> earlier = row_of(position).file;
    if (!earlier) return false;
    // Loading changes the record, which is still to be told from others as it came.
    Record copy = arrival.record;
    arrival.file = digest_file(copy);
    if (arrival.file != earlier) return false;
    store_.lock()->run("UPDATE items SET version = ? WHERE position = ?",
                       {arrival.identity.version, position});
    versions_.set(position, arrival.identity.version);
    return true;
}

void Admission::note_outranked(Position position, std::int64_t version) {
    if (settings_.acknowledges) return;
    store_.lock()->run("INSERT INTO outranked VALUES (?1, ?2, ?3, ?3) ON CONFLICT DO UPDATE SET seen = ?3",
                       {position, version, first_epoch_});
}

Admission::Verdict Admission::start(const Arrival& arrival, Position position, std::int64_t epoch,
                                    std::int64_t content) {
    auto item = queue_.make_item();
    item->row = {.position = position,
                 .id = arrival.identity.id,
                 .version = arrival.identity.version,
                 .time = settings_.may_never_end ? milliseconds_now() : began_,
                 .epoch = epoch,
                 .content = content,
                 .file = arrival.file};
    item->digests_records = !settings_.is_temporary() &&
                            (arrival.identity.is_keyed || arrival.refresh || arrival.identity.lacks_version);
    if (settings_.gives_keys && (arrival.identity.is_keyed || position <= listing_.last_known())) {
        const ItemRow earlier = row_of(position);
        item->row.edition = earlier.edition + (earlier.position != 0 && earlier.epoch < epoch ? 1 : 0);
    }
    return {std::move(item)};
}

Admission::Verdict Admission::start_anew(const Arrival& arrival, Position position) {
    const Pass pass{++last_epoch_, arrival.is_only_one ? 0 : content_of(arrival.record)};
    versions_.set(position, arrival.identity.version);
    passes_.set(position, pass);
    return start(arrival, position, pass.epoch, pass.first_content);
}

Admission::Verdict Admission::pass_over(const Arrival& arrival, Position position) {
    if (!needs_look_.contains(position)) return {};
    const auto database = store_.lock();
    const ItemRow row = find_item(*database, position).value_or(ItemRow());
    if (row.has(ItemRow::left))
        database->run("UPDATE items SET flags = flags & ~? WHERE position = ?",
                      {std::int64_t{ItemRow::left}, position});
    if (row.has(ItemRow::shared) && may_defer(arrival))
        deferred_.add(position, Reason::sibling, arrival.identity, arrival.gate, arrival.record);
    Verdict verdict;
    if (database->number("SELECT 1 FROM pending WHERE item = ?", {position})) {
        verdict.stored = queue_.make_item();
        verdict.stored->row.position = position;
        verdict.stored->is_stored = true;
    }
    verdict.had_failed = database->number("SELECT 1 FROM failures WHERE item = ? AND cause != ?",
                                          {position, static_cast<std::int64_t>(Cause::contested)}) &&
                         counted_as_failed_.insert(position);
    return verdict;
}

Position Admission::find_keyed(const Identity& identity) {
    if (const Position position = index_.find(identity.id)) return position;
    for (const Digest& former_id : {identity.spelt_id, identity.former_id}) {
        const Position former = index_.find(former_id);
        if (former == 0 || !row_of(former).has(ItemRow::unowned)) continue;
        store_.lock()->run("UPDATE items SET id = ? WHERE position = ?",
                           {Blob{bytes_of(identity.id)}, former});
        index_.add(identity.id, index_.take(former_id));
        return former;
    }
    return 0;
}

// Format 1 made two items of a key that came twice.
void Admission::merge_twins(Position position) {
    const auto database = store_.lock();
    for (Position twin = index_.twin_of(position); twin != 0; twin = index_.twin_of(twin)) {
        listing_.see(twin);
        if (const std::int64_t version = versions_.get(twin); version != versions_.get(position)) {
            database->run("REPLACE INTO outranked VALUES (?, ?, 0, ?)",
                          {position, versions_.get(position), first_epoch_});
            database->run("DELETE FROM members WHERE item = ?", {position});
            database->run("UPDATE items SET version = ? WHERE position = ?", {version, position});
            versions_.set(position, version);
        } else {
            database->run("INSERT OR IGNORE INTO members VALUES (?, ?)", {position, twin});
        }
        database->run("UPDATE failures SET item = ? WHERE item = ?", {position, twin});
        database->run("DELETE FROM items WHERE position = ?", {twin});
        needs_look_.insert(position);
    }
}

std::optional<DeferredRecords::Deferred> Admission::next_deferred(
    const std::function<bool(Position)>& is_rebuilt) {
    const std::lock_guard lock(mutex_);
    while (auto deferred = deferred_.next(last_deferred_)) {
        last_deferred_ = deferred->number;
        const Position position = deferred->position;
        if (deferred->reason == Reason::outranked) {
            if (listing_.has_failure()) continue;  // The version that won may be among what was not listed.
        } else if (deferred_.outranked_version(position) && !listing_.has_failure()) {
            continue;
        } else if (deferred->reason == Reason::sibling) {
            if (!is_rebuilt(position)) continue;
            if (!deferred->identity.is_keyed) index_.add(deferred->identity.id, position);
        } else if (trimmed_.insert(position)) {
            const auto done =
                store_.lock()->number("SELECT count(*) FROM members WHERE item = ?", {position});
            deferred_.keep_last_members(position, passes_.get(position).epoch, *done);
            --last_deferred_;
            continue;
        }
        return deferred;
    }
    return std::nullopt;
}

void Admission::save_counters(Database& database) const {
    set_fact(database, fact::last_position, last_position_);
    set_fact(database, fact::last_epoch, std::max<std::int64_t>(last_epoch_, first_epoch_));
}

void Admission::seal(Database& database) const {
    set_fact(database, fact::sealed_epoch, std::max<std::int64_t>(last_epoch_, first_epoch_));
    database.run("DELETE FROM outranked WHERE seen < ?", {first_epoch_});
}

}  // namespace weirline::state
