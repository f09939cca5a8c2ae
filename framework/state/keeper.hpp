#pragma once

#include "ledger.hpp"

#include <weirline/output_file.hpp>

#include <set>
#include <thread>

namespace weirline::state {

// The state during one run. Its thread appends each settled item to the sinks and takes the checkpoints.
// A checkpoint syncs the sinks, and then commits their marks together with the items.
class Keeper {
public:
    explicit Keeper(Settings settings);
    Keeper(const Keeper&) = delete;
    ~Keeper();

    // These follow the run's steps, on the thread that drives it.
    std::size_t enrol(std::string stage, DurableSink& sink, Notes& notes);
    void open(std::function<void(Error)> fail_run);
    void finish();
    void close(bool publishes);
    bool is_open() const { return is_open_; }
    bool acknowledges() const { return settings_.acknowledges && !is_temporary(); }
    std::optional<std::uint64_t> failures_listed() const { return failures_listed_; }

    // These are for the stages, from any thread.
    struct Admission {
        std::shared_ptr<KeptItem> item;  // Null if an earlier run has settled it.
        bool had_failed = false;
    };
    Admission admit(const Identity& identity, const std::stop_token& stop);
    std::shared_ptr<KeptItem> readmit(const Ledger::StoredFailure& stored, bool counts,
                                      const std::stop_token& stop);
    void add_failure(Call& call);
    Ledger& ledger() { return *ledger_; }

private:
    struct Output {
        std::string stage;
        DurableSink& sink;
        Notes& notes;
    };

    bool is_temporary() const { return settings_.folder.empty(); }
    bool only_adds() const { return is_temporary() && settings_.purpose == Purpose::retry; }
    bool may_prune() const;
    void open_folder();
    void recover();
    std::optional<DoneItems::Found> find_delivered(const Identity& identity);
    TimePoint next_look(TimePoint due) const;
    std::shared_ptr<KeptItem> make_item();
    void keep(const std::function<void(Error)>& fail_run);
    void write(KeptItem& item);
    void keep_receipt(KeptItem& item);
    void checkpoint(std::optional<Ledger::Closing> closing = {});
    void list_failures(bool may_remove);

    const Settings settings_;
    std::string folder_;
    FileDescriptor lock_;
    std::optional<Ledger> ledger_;
    std::vector<Output> outputs_;
    const std::shared_ptr<HoldingArea> area_ = std::make_shared<HoldingArea>();
    Backlog backlog_;
    std::vector<Receipt> receipts_;  // For the next checkpoint. The writer's own.

    std::mutex admitting_;
    std::optional<DoneItems> done_;
    std::set<std::pair<detail::Digest, std::int64_t>> under_way_;  // If the run acknowledges.
    std::int64_t last_position_ = 0;
    std::atomic<std::int64_t> last_holder_{0};
    std::atomic<bool> saw_item_{false};
    std::atomic<bool> saw_failure_{false};

    std::atomic<bool> is_open_{false};
    bool is_broken_ = false;
    std::optional<std::uint64_t> failures_listed_;
    std::thread writer_;
};

// Gives the stages of one run the same Keeper.
class KeeperSource {
public:
    explicit KeeperSource(Settings settings) : settings_(std::move(settings)) {}
    std::shared_ptr<Keeper> get();

private:
    const Settings settings_;
    std::mutex mutex_;
    std::weak_ptr<Keeper> keeper_;
};

}  // namespace weirline::state
