#include "kept_work.hpp"

#include "change_buffer.hpp"

#include <weirline/simple_work.hpp>
#include <weirline/suggest.hpp>

namespace weirline::state {
namespace {

class KeptSink final : public StageWork {
public:
    KeptSink(std::string stage, StageOptions options, StageSettings own, std::shared_ptr<RunState> state)
        : stage_(std::move(stage)),
          options_(std::move(options)),
          own_(std::move(own)),
          state_(std::move(state)) {}

    void open(const StageSetup& setup) override {
        Output::Setup output{stage_, own_.make_sink(), own_.rules, options_, setup.notes, setup.cancelled};
        if (state_->settings().is_partial)
            output.on_refusal = [state = state_.get()](const Output& own, const Refusal& refusal) {
                state->note_refusal(own, refusal);
            };
        output_ = &state_->add_output(std::move(output));
    }

    std::unique_ptr<Worker> make_worker() override {
        return worker_from([this, entry = Entry(), bytes = std::string()](Call& call) mutable {
            const Origin origin = call.origin();
            if (!origin.provenance.tracked || origin.provenance.mixed) {
                throw StageError("misuse",
                                 "a record that is not made of one item cannot be written exactly once",
                                 Severity::fatal);
            }
            auto& item = static_cast<KeptItem&>(*origin.provenance.tracked);
            const auto& record = call.input().as<Record>();
            if (!claims_name(item, record, origin)) return Step::done;
            entry.bytes.clear();
            entry = {item.row.position, item.row.epoch, std::move(entry.bytes)};
            if (output_->names_documents_by_item()) entry.document = item.name;
            output_->sink().encode(record, entry);
            entry.is_skipped ? item.failed_documents.add(output_->number(), entry.document)
                             : keep(item, entry, bytes);
            return Step::done;
        });
    }

private:
    void keep(KeptItem& item, const Entry& entry, std::string& bytes) const {
        bytes.clear();
        append_entry(bytes, entry);
        item.entries.add(output_->number(), bytes);
        item.gave_to |= output_->bit();
        if (!item.digests_records) return;
        const std::string content = entry.digest ? entry.document + std::to_string(*entry.digest) : "";
        item.records_digest +=
            static_cast<std::uint64_t>(first_bits_of(digest_of({stage_, entry.digest ? content : bytes})));
    }

    // Says whether the record is to be written now.
    bool claims_name(KeptItem& item, const Record& record, const Origin& origin) const {
        if (output_->documents() != OutputRules::Documents::exclusive || output_->is_log() ||
            state_->settings().is_temporary())
            return true;
        const std::optional<std::string> name = output_->sink().document_of(record);
        if (!name) return true;
        using Claim = Documents::Claim;
        RunState::Parts& parts = state_->parts();
        Claim claim = Claim::granted;
        {
            const auto lock = state_->store().lock();
            claim = parts.documents.claim(*output_, item.row, item.retried_failure.has_value(), *name);
            if (claim == Claim::undecided) {
                parts.failures.add(
                    {.item = origin.item, .at = {.stage = stage_}, .key = key_at(origin), .record = record},
                    Cause::contested, item.holder);
                item.has_failure_rows = true;
            }
        }
        if (claim == Claim::taken) {
            output_->sink().collide(*name);
            item.failed_documents.add(output_->number(), *name);
        }
        if (claim != Claim::unknown) return claim == Claim::granted;
        throw StageError("exists",
                         in_quotes(*name) +
                             " is from another item, which may still be in the input, because " +
                             parts.listing.obstacle(),
                         Severity::transient);
    }

    const std::string stage_;
    const StageOptions options_;
    const StageSettings own_;
    const std::shared_ptr<RunState> state_;
    Output* output_ = nullptr;
};

class KeptFailures final : public StageWork {
public:
    explicit KeptFailures(std::shared_ptr<RunState> state) : state_(std::move(state)) {}

    void open(const StageSetup& setup) override { state_->open(setup); }
    std::unique_ptr<Worker> make_worker() override {
        return worker_from([this](Call& call) {
            keep(call);
            return Step::done;
        });
    }
    void finish() override { state_->finish(); }
    void publish() override { state_->close(true); }
    void withhold() override { state_->close(false); }
    void amend(Report& report) const noexcept override { state_->amend(report); }

private:
    void keep(Call& call) {
        const Cause cause = cause_of(call.input().as<Failure>());
        const FailedRecord failed = describe_failure(call, state_->settings());
        state_->show_failure(failed);
        const std::shared_ptr<TrackedItem> tracked = call.origin().provenance.tracked;
        auto* const item = dynamic_cast<KeptItem*>(tracked.get());
        if (item == nullptr) return keep_from_above(call, failed, cause);
        for (const Output& output : state_->outputs()) {
            const auto document = output.names_documents_by_item() ? item->name
                                  : output.has_documents()         ? output.sink().document_of(failed.record)
                                                                   : std::nullopt;
            if (document) item->failed_documents.add(output.number(), *document);
        }
        if (!item->counts && !item->is_part && item->row.position != 0) state_->note_miscounted_failure();
        const auto lock = state_->store().lock();
        state_->parts().failures.add(failed, cause, item->holder);
        item->has_failure_rows = true;
    }

    void keep_from_above(Call& call, const FailedRecord& failed, Cause cause) {
        RunState::Parts& parts = state_->parts();
        const auto& makers = state_->settings().item_makers;
        const bool hides_no_item =
            notes_unreadable_file(failed) ||
            (makers.contains(failed.at.stage) && makers.at(failed.at.stage).fetches_items);
        {
            const auto lock = state_->store().lock();
            if (state_->settings().lists_input() && parts.failures.is_dismissed(failed)) return;
            parts.failures.add(failed, cause, 0);
        }
        if (!hides_no_item) parts.listing.note_failure(failed.at.stage);
        if (!state_->settings().may_never_end) return;
        // It has no item to wait for a checkpoint with.
        const std::shared_ptr<KeptItem> carrier = state_->queue().make_item();
        if (state_->settings().acknowledges) carrier->receipt.emplace(call.defer_settling());
        state_->queue().begin(carrier, call.stop_token());
        carrier->settle(true, false);
    }

    // A file that is listed and cannot be read is still in the input, and hides no other.
    bool notes_unreadable_file(const FailedRecord& failed) const try {
        const Settings& settings = state_->settings();
        const auto maker = settings.item_makers.find(failed.at.stage);
        const bool is_its_output =
            failed.at.after == failed.at.stage || std::ranges::count(settings.sources, failed.at.stage) > 0;
        if (maker == settings.item_makers.end() || !is_its_output || !failed.record.body ||
            !failed.record.body->unread)
            return false;
        state_->parts().admission.note_unreadable(
            Identifier(maker->first, maker->second, settings.folder, false).identify(failed.record));
        return true;
    } catch (const StageError& trouble) {
        if (trouble.error().severity == Severity::fatal) throw;
        return false;
    }

    Cause cause_of(const Failure& failure) const {
        const Error& error = failure.error;
        if (error.severity == Severity::transient)
            return error.may_have_taken_effect ? Cause::uncertain : Cause::transient;
        const auto& says_gone = state_->settings().says_gone;
        const auto asker = says_gone.find(failure.stage);
        return asker != says_gone.end() && failure.emitted == 0 && asker->second(error) ? Cause::gone
                                                                                        : Cause::permanent;
    }

    const std::shared_ptr<RunState> state_;
};

}  // namespace

WorkFactory kept_sink(const StagePlan& stage, const StageSettings& own,
                      std::shared_ptr<RunStateSource> states) {
    return [name = stage.name, options = stage.options, own, states = std::move(states)] {
        return std::make_unique<KeptSink>(name, options, own, states->get());
    };
}

WorkFactory kept_failures(std::shared_ptr<RunStateSource> states) {
    return [states = std::move(states)] { return std::make_unique<KeptFailures>(states->get()); };
}

}  // namespace weirline::state
