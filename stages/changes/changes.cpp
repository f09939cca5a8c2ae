#include "changes/document_store.hpp"
#include "changes/receiver.hpp"
#include "lib/process/command_option.hpp"

#include <weirline/stage_kind.hpp>
#include <weirline/suggest.hpp>

namespace weirline::stages {
namespace {

// After so many documents the answers are awaited and noted, so that a kill repeats no more.
constexpr std::size_t documents_in_a_round = 1000;

struct ChangesOptions : Retention {
    Config command;
    Named<std::string> env;
    std::optional<FieldPath> replace_by;
    Duration answer_within = std::chrono::minutes(2);

    Command program;
};

class ChangeSink final : public Sink {
public:
    ChangeSink(ChangesOptions options, std::shared_ptr<const PipelineFacts> facts)
        : options_(std::move(options)), facts_(std::move(facts)) {}

    SinkStatus open(const Recovery& recovery, const std::stop_token& /*stop*/) override {
        if (recovery.mode == Recovery::Mode::adding || recovery.writer.empty())
            throw StageError(
                "state",
                R"("changes" needs a "state" for this, since it has to send whole documents; use "weirline run")");
        store_.emplace(recovery.outlasts_run ? recovery.scratch_path : "", recovery.writer);
        notes_ = &recovery.notes;
        return {.last_batch = store_->last_batch(), .wants_batch = store_->unsent_after(0).has_value()};
    }

    void encode(const Record& record, Entry& entry) override {
        if (options_.replace_by) {
            entry.document = to_json(record.at(*options_.replace_by));
            if (!document_of(record))
                throw StageError("missing_field", "the record has no value for " +
                                                      in_quotes(options_.replace_by->text()) +
                                                      ", which names its document");
        }
        append_json(entry.bytes.append(entry.document).append("\n"), record);
    }

    std::optional<std::string> document_of(const Record& record) const override {
        const Json* const name = options_.replace_by ? record.find(*options_.replace_by) : nullptr;
        return name == nullptr || name->is(Json::Type::null) ? std::nullopt : std::optional(to_json(*name));
    }

    void apply(const Batch& batch, const std::stop_token& stop) override {
        store_->take(batch);
        send_unsent(stop);
    }

    void close(bool /*has_waiting_entries*/) override {
        if (receiver_) receiver_->close();
    }

private:
    void send_unsent(const std::stop_token& stop) try {
        for (std::optional<DocumentStore::Unsent> next; (next = store_->unsent_after(0));) {
            if (!receiver_) receiver_.emplace(options_.program, options_.answer_within, facts_->secrets);
            std::int64_t last = 0;
            std::size_t sent = 0;
            for (; next && sent < documents_in_a_round; next = store_->unsent_after(last), ++sent) {
                send(next->document, stop);
                last = next->number;
            }
            receiver_->await_answers(stop);
            store_->mark_sent(last);
            notes_->count("changes sent", sent);
        }
    } catch (...) {
        receiver_.reset();
        throw;
    }

    void send(const std::string& document, const std::stop_token& stop) {
        const std::string name = options_.replace_by ? document : to_json(document);
        bool has_records = false;
        store_->each_record(document, [&](std::string_view record) {
            receiver_->send(std::exchange(has_records, true)
                                ? ","
                                : R"({"op":"replace","document":)" + name + R"(,"records":[)",
                            stop);
            receiver_->send(record, stop);
        });
        receiver_->send(has_records ? "]}\n" : R"({"op":"delete","document":)" + name + "}\n", stop);
    }

    const ChangesOptions options_;
    const std::shared_ptr<const PipelineFacts> facts_;
    std::optional<DocumentStore> store_;
    std::optional<Receiver> receiver_;
    Notes* notes_ = nullptr;
};

void build(ChangesOptions options, StageDraft& draft) {
    options.program = program_of(options.command, options.env, draft);
    const std::vector<Config> words = words_of(options.command);
    for (auto word = words.begin() + 1; word != words.end(); ++word)
        read_config(*word, options.program.arguments.emplace_back());
    if (options.prune.is_on && draft.facts->state_folder.empty() && !draft.facts->name.empty())
        draft.problem("prune",
                      R"("prune" needs the pipeline to have a "state", which knows what was sent before)");
    if (draft.shared_keys.find("retry") == nullptr) draft.plan.options.retry.attempts = usual_attempts;
    OutputRules rules{options, OutputRules::Documents::shared};
    if (!options.replace_by) rules.item_documents = OutputRules::ItemDocuments::always;
    draft.output([options, facts = draft.facts] { return std::make_unique<ChangeSink>(options, facts); },
                 rules);
}

}  // namespace

void add_changes(Registry& registry) {
    registry.kinds.push_back(define_stage(
        "changes", Role::sink,
        "Tells a program of each document that is new, changed or gone, so that it keeps any store in step.",
        OptionSet<ChangesOptions>()
            .option("command", &ChangesOptions::command,
                    "The program and its arguments, as a list. No shell reads it.", {.required = true})
            .option("env", &ChangesOptions::env,
                    "Environment variables to add or replace. By default the program has those of weirline.",
                    {.secrecy = Secrecy::environment})
            .option("replace_by", &ChangesOptions::replace_by,
                    "The field that names a document. By default each item is one, named by its key.")
            .option("prune", &Retention::prune,
                    "Deletes the documents that have left the input: `true`, or `{at_most: 20%}` of the "
                    "items in one run.",
                    changeable)
            .option("answer_within", &ChangesOptions::answer_within,
                    "The longest that the program may take to give its next answer.", a_limit),
        build));
}

}  // namespace weirline::stages
