#include "keeper.hpp"

#include "failure_io.hpp"
#include "folder.hpp"

#include <weirline/detail/state_summary.hpp>
#include <weirline/growing_file.hpp>
#include <weirline/text.hpp>

#include <algorithm>
#include <filesystem>

namespace weirline::state {
namespace {

namespace fs = std::filesystem;
using Clock = std::chrono::steady_clock;

constexpr Duration checkpoint_interval = std::chrono::milliseconds(500);
constexpr Duration longest_sleep = std::chrono::hours(1);
constexpr Duration hurry_interval = std::chrono::milliseconds(5);

std::string make_temporary_folder() {
    std::string path = fs::temp_directory_path() / "weirline-XXXXXX";
    if (::mkdtemp(path.data()) == nullptr) fail_to("make", path);
    return path;
}

}  // namespace

Keeper::Keeper(Settings settings)
    : settings_(std::move(settings)), folder_(settings_.folder), backlog_(settings_.is_ordered) {}

Keeper::~Keeper() {
    backlog_.close();
    if (writer_.joinable()) writer_.join();
    done_.reset();
    ledger_.reset();
    std::error_code ignored;
    if (lock_) fs::remove_all(is_temporary() ? folder_ : area_->folder, ignored);
}

std::size_t Keeper::enrol(std::string stage, DurableSink& sink, Notes& notes) {
    outputs_.push_back({std::move(stage), sink, notes});
    return outputs_.size() - 1;
}

void Keeper::open(std::function<void(Error)> fail_run) {
    open_folder();
    recover();
    checkpoint();
    if (acknowledges()) {
        last_position_ = ledger_->last_position();
    } else if (!is_temporary()) {
        done_.emplace(open_database(folder_));
        last_position_ = done_->last_position();
    }
    is_open_ = true;
    writer_ = std::thread([this, fail_run = std::move(fail_run)] { keep(fail_run); });
}

// A retry without a state makes one for itself from the failure file, and locks out a second.
void Keeper::open_folder() {
    if (acknowledges() && settings_.purpose == Purpose::fresh) {
        if (const auto old = summarise_state(folder_);
            old && old->was_cut_off && !old->failed_records.empty()) {
            throw StageError("state",
                             "the state in " + folder_ +
                                 " holds failed messages that are nowhere else; run once without --fresh, "
                                 "which lists them in " +
                                 settings_.failure_path,
                             Severity::fatal);
        }
    }
    if (is_temporary()) folder_ = only_adds() ? settings_.failure_path + ".retry" : make_temporary_folder();
    area_->folder = fs::path(folder_) / "held";
    lock_ = lock_folder(folder_);
    fs::remove_all(area_->folder);
    fs::create_directory(area_->folder);
    if (settings_.purpose == Purpose::fresh || is_temporary()) remove_database(folder_);
    if (!is_temporary() && !has_database(folder_) && !OutputFile::is_direct(settings_.failure_path))
        set_aside(settings_.failure_path);
    ledger_.emplace(folder_, settings_);
    if (!only_adds()) return;
    read_failure_file(settings_.failure_path,
                      [this](const FailedRecord& failed) { ledger_->add_failure(failed, nullptr); });
}

void Keeper::recover() {
    using Mode = Recovery::Mode;
    const Mode mode = only_adds() ? Mode::adding : settings_.is_partial ? Mode::in_place : Mode::withheld;
    for (const Output& output : outputs_) {
        output.sink.recover({.mode = mode,
                             .mark = ledger_->mark_of(output.stage),
                             .was_cut_off = ledger_->was_cut_off(),
                             .is_fresh = settings_.purpose == Purpose::fresh,
                             .is_retry = settings_.purpose == Purpose::retry,
                             .outlasts_run = !is_temporary(),
                             .scratch_path = fs::path(folder_) / ("sink-" + percent_encode(output.stage)),
                             .notes = output.notes});
    }
}

std::shared_ptr<KeptItem> Keeper::make_item() {
    auto item = std::make_shared<KeptItem>(backlog_, area_);
    item->holder = ++last_holder_;
    return item;
}

// A message can come again at any time, also within one run. The copy that is under way stays in its
// queue until it is safe, so another may be passed over.
std::optional<DoneItems::Found> Keeper::find_delivered(const Identity& identity) {
    if (under_way_.contains({identity.id, identity.version}))
        return DoneItems::Found{.version = identity.version};
    std::optional<DoneItems::Found> found = ledger_->find(identity);
    if (!found || found->version != identity.version) under_way_.emplace(identity.id, identity.version);
    return found;
}

Keeper::Admission Keeper::admit(const Identity& identity, const std::stop_token& stop) {
    for (const Output& output : outputs_) output.sink.saw_item(detail::bytes_of(identity.id));
    std::unique_lock lock(admitting_);
    if (!saw_item_) saw_item_ = true;
    const std::optional<DoneItems::Found> earlier = acknowledges() ? find_delivered(identity)
                                                    : done_        ? done_->take(identity)
                                                                   : std::nullopt;
    if (earlier && earlier->version == identity.version) {
        if (earlier->has_failures) saw_failure_ = true;
        return {nullptr, earlier->has_failures};
    }
    auto item = make_item();
    item->identity = identity;
    item->position = earlier ? earlier->position : ++last_position_;
    item->replaces_earlier = earlier.has_value();
    lock.unlock();
    backlog_.begin(item, stop);
    return {std::move(item)};
}

std::shared_ptr<KeptItem> Keeper::readmit(const Ledger::StoredFailure& stored, bool counts,
                                          const std::stop_token& stop) {
    auto item = make_item();
    item->position = stored.item;
    item->identity.id = stored.item_id;
    item->retried_failure = stored.number;
    item->counts = counts;
    backlog_.begin(item, stop);
    return item;
}

void Keeper::add_failure(Call& call) {
    saw_failure_ = true;
    ledger_->add_failure(describe_failure(call, *settings_.secrets),
                         static_cast<KeptItem*>(call.origin().provenance.tracked.get()));
    if (!acknowledges() || call.origin().provenance.tracked) return;
    // It has no item to wait for a checkpoint with.
    const std::shared_ptr<KeptItem> carrier = make_item();
    carrier->receipt.emplace(call.defer_settling());
    carrier->settle(true, false);
}

TimePoint Keeper::next_look(TimePoint due) const {
    return std::min(due, Clock::now() + (receipts_.empty() ? longest_sleep : hurry_interval));
}

void Keeper::keep(const std::function<void(Error)>& fail_run) {
    try {
        TimePoint due = TimePoint::max();
        const auto checkpoint_if_due = [&](bool is_wanted) {
            if (Clock::now() < due && !is_wanted) return;
            due = TimePoint::max();
            checkpoint();
        };
        for (Backlog::Items items; backlog_.take(items, next_look(due));) {
            for (const auto& item : items) {
                if (due == TimePoint::max()) due = Clock::now() + checkpoint_interval;
                write(*item);
                keep_receipt(*item);
                checkpoint_if_due(false);
            }
            for (const Output& output : outputs_) output.sink.flush();
            checkpoint_if_due(!receipts_.empty() && *settings_.checkpoint_wanted > 0);
        }
        checkpoint();
    } catch (...) {
        is_broken_ = true;
        fail_run(current_error());
        receipts_.clear();
    }
}

void Keeper::write(KeptItem& item) {
    // An item can fail without a line of its own, in a batch whose line goes to another.
    const bool keeps_failures = settings_.is_partial && (item.has_failure_rows || !item.counts);
    if (!item.complete || (item.failed && !keeps_failures)) return ledger_->add_undone(item);

    const bool is_retry = item.retried_failure.has_value();
    const SettledItem settled{item.position ? detail::bytes_of(item.identity.id) : "", is_retry};
    for (const Output& output : outputs_) output.sink.begin_item(settled);
    item.entries.each(
        [this](std::size_t sink, std::string_view entry) { outputs_[sink].sink.append(entry); });
    ledger_->add_done(item, item.entries.bytes() > 0);
    item.entries.clear();
}

// That of an item which was cancelled is dropped, which leaves it pending.
void Keeper::keep_receipt(KeptItem& item) {
    if (!item.receipt) return;
    if (item.complete || !item.position) receipts_.push_back(std::move(*item.receipt));
    item.receipt.reset();
    const std::lock_guard lock(admitting_);
    under_way_.erase({item.identity.id, item.identity.version});
}

void Keeper::checkpoint(std::optional<Ledger::Closing> closing) {
    std::map<std::string, std::string> marks;
    for (const Output& output : outputs_) marks.emplace(output.stage, output.sink.sync());
    ledger_->commit(marks, closing);
    for (const Output& output : outputs_) output.sink.committed();
    for (Receipt& receipt : std::exchange(receipts_, {})) receipt.confirm();
}

void Keeper::finish() {
    backlog_.close();
    writer_.join();
    if (is_broken_) ledger_->give_up();
    if (!only_adds()) list_failures(!is_temporary());
}

// Without a state, even a retry that was stopped publishes what it has done, or it would all be lost.
void Keeper::close(bool publishes) {
    if (is_broken_) return;
    is_broken_ = true;
    const bool prunes = publishes && may_prune();
    if (prunes && done_) {
        done_->each_untaken([this](std::int64_t position) { ledger_->forget(position); });
        checkpoint();
    }
    for (const Output& output : outputs_) {
        if (publishes || only_adds()) output.sink.publish();
        if (prunes && output.sink.prunes()) output.sink.prune();
        if (publishes && !prunes && output.sink.prunes() && settings_.purpose != Purpose::retry &&
            !settings_.acknowledges)
            output.notes.warn(saw_item_ ? "nothing is pruned while there are failures"
                                        : "nothing is pruned, because the input is empty");
    }
    checkpoint(Ledger::Closing{publishes});
    if (only_adds() || prunes || (publishes && failures_listed_ == 0U)) list_failures(true);
}

bool Keeper::may_prune() const {
    return settings_.purpose != Purpose::retry && !settings_.acknowledges && saw_item_ && !saw_failure_ &&
           std::ranges::any_of(outputs_, [](const Output& output) { return output.sink.prunes(); });
}

void Keeper::list_failures(bool may_remove) {
    FailureWriter file(settings_.failure_path);
    std::uint64_t count = 0;
    const std::int64_t last = ledger_->last_failure();
    for (auto stored = ledger_->next_failure(0, last); stored;
         stored = ledger_->next_failure(stored->number, last)) {
        file.add(stored->failed);
        ++count;
    }
    file.replace();
    if (may_remove) file.remove();
    failures_listed_ = count;
}

std::shared_ptr<Keeper> KeeperSource::get() {
    const std::lock_guard lock(mutex_);
    std::shared_ptr<Keeper> keeper = keeper_.lock();
    // A second run of the plan gets its own, which the folder's lock refuses.
    if (!keeper || keeper->is_open()) keeper_ = keeper = std::make_shared<Keeper>(settings_);
    return keeper;
}

}  // namespace weirline::state
