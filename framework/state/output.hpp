#pragma once

#include "item_table.hpp"
#include "state_store.hpp"

#include <weirline/sink.hpp>

namespace weirline::state {

// Brings one sink its changes. Its row in `outputs` has the sink's mark and the number of its last batch.
//
// A sink that rolls back gets the changes at once. For any other they go into the table `batches`, which is
// committed with the items, and from there to the sink. So no crash can lose or repeat a batch.
class Output {
public:
    struct Setup {
        std::string stage;
        std::unique_ptr<Sink> sink;
        OutputRules rules;
        StageOptions options;
        Notes& notes;
        std::stop_token cancelled;
        // Makes a failure of a record that the store has refused, under the store's lock. Without it, such a
        // record fails the run.
        std::function<void(const Output&, const Refusal&)> on_refusal{};
    };

    explicit Output(Setup setup);

    const std::string& stage() const { return setup_.stage; }
    Sink& sink() const { return *setup_.sink; }
    Notes& notes() const { return setup_.notes; }
    // The sink, if it is one of those. It is told of every item.
    DurableSink* durable_sink() const { return durable_sink_; }
    const Pruning& prune() const { return setup_.rules.retention.prune; }
    bool is_log() const { return setup_.rules.retention.append; }
    OutputRules::Documents documents() const { return setup_.rules.documents; }
    bool has_documents() const { return documents() != OutputRules::Documents::none; }
    bool shares_documents() const { return documents() == OutputRules::Documents::shared; }

    bool names_documents_by_item() const {
        return setup_.rules.item_documents == OutputRules::ItemDocuments::always;
    }

    // These are known once it is open.
    std::int64_t number() const { return number_; }
    OutputSet bit() const { return OutputSet{1} << static_cast<unsigned>(number_); }
    bool has_unique_keys() const { return has_unique_keys_; }
    bool is_new_to_state() const { return is_new_to_state_; }

    // Throws if the output is not as the state left it.
    void open(StateStore& store,
              const std::function<Recovery(std::optional<std::string> mark)>& recovery_for);

    // These need the store's lock.
    void add(const Change& change);
    void remove(Owner owner, std::string_view document = {});
    void flush();
    void end_batch();
    void save();
    bool has_waiting_entries();

    // These take it themselves, if they need it.
    void sync() { mark_ = sink().sync(); }
    // Gives the sink the batches that are committed. After one error it is given no more in this run.
    void apply();
    // The same as a run starts. If the store refuses a record, or could refuse one whose older version has
    // yet to go, everything waits for the end of the run.
    void apply_or_put_off(bool may_put_off, bool has_items);
    bool is_put_off() const { return is_put_off_; }
    // Throws if the store would refuse the batches that are committed.
    void rehearse() const;
    // Forgets the batches that the sink has committed, and takes in what it has refused of them.
    void take_applied();
    void keep_unfinished();
    bool may_compact() const { return has_removed_ && setup_.rules.rolls_back && !is_log(); }
    void compact();

private:
    void call(const std::function<void(const std::stop_token&)>& action) const;
    void check_batches(std::int64_t applied);
    void stop_being_log();
    Batch stored_batch() const;
    void each_stored_change(const std::function<void(const Change&)>& visit) const;
    void each_net_change(const std::function<void(const Change&)>& visit) const;

    Setup setup_;
    DurableSink* durable_sink_ = nullptr;
    StateStore* store_ = nullptr;
    std::int64_t number_ = 0;
    std::int64_t batch_ = 0;
    std::int64_t applied_ = 0;
    std::string mark_;
    std::string block_;
    bool is_batch_open_ = false;
    bool has_unique_keys_ = false;
    bool has_gaps_ = false;  // A log lacks what went into a file that has been moved away.
    bool has_removed_ = false;
    bool is_new_to_state_ = false;
    bool is_stalled_ = false;
    bool is_put_off_ = false;
    bool has_old_batch_ = false;  // An earlier run could not apply it, or did not publish.
};

}  // namespace weirline::state
