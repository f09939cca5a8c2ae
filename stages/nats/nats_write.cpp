#include "nats/message.hpp"
#include "nats/nats.hpp"
#include "nats/stream.hpp"
#include "nats/stream_room.hpp"

#include <weirline/digest.hpp>
#include <weirline/simple_work.hpp>
#include <weirline/suggest.hpp>

#include <random>

namespace weirline::stages {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t publishes_at_once = 16;
constexpr Duration first_wait = 5ms;
constexpr Duration longest_wait = 200ms;

class StreamPublisher final : public StageWork {
public:
    StreamPublisher(std::string stage, StreamOptions options, std::shared_ptr<const PipelineFacts> facts)
        : stage_(std::move(stage)), options_(std::move(options)), facts_(std::move(facts)) {}

    void open(const StageSetup& setup) override {
        connection_.emplace(options_, setup.cancelled);
        const OpenStream stream = open_stream(*connection_, options_, setup);
        subject_ = stream.subject;
        if (stream.bound_to_keep) room_.emplace(*connection_, options_.stream, *stream.bound_to_keep);
    }

    std::unique_ptr<Worker> make_worker() override {
        return worker_from([this](Call& call) {
            send(call);
            return Step::done;
        });
    }

private:
    enum class Answer { stored, repeat, no_room, none };

    // A record of a typed graph has no key, so its id only covers this run's own repeats.
    std::string id_of(const Record& record) {
        std::string key = record.key ? *record.key : run_ + std::to_string(++unkeyed_);
        // An item that has changed and changed back is no repeat.
        if (record.postmark && record.postmark->edition > 0)
            key += " " + std::to_string(record.postmark->edition);
        return to_hex(digest_of({facts_->fingerprint, stage_, key}));
    }

    void send(Call& call) {
        const auto& record = call.input().as<Record>();
        const std::string id = id_of(record);
        bool may_have_arrived = false;
        for (Duration wait = first_wait;; wait = std::min(2 * wait, longest_wait)) {
            const Answer answer = offer(record, id, call.notes());
            if (answer == Answer::stored || answer == Answer::repeat)
                return call.notes().count("records left out, because the stream had got them before",
                                          answer == Answer::repeat && !may_have_arrived ? 1 : 0);
            if (answer == Answer::none) {
                call.notes().warn("it had to wait for the server");
                may_have_arrived = true;
                if (wait == longest_wait) check_stream_exists();
            }
            if (!sleep_unless(call.stop_token(), wait)) throw StageError("stopped", "publishing was stopped");
        }
    }

    Answer offer(const Record& record, const std::string& id, Notes& notes) {
        if (!connection_->is_up()) {
            connection_->check_usable(action_);
            return Answer::none;
        }
        const NatsMessage message =
            message_of(record, subject_, id,
                       static_cast<std::size_t>(natsConnection_GetMaxPayload(connection_->core())));
        if (room_ && !room_->begin()) return Answer::no_room;
        jsPubAck* receipt = nullptr;
        jsErrCode code{};
        const natsStatus status =
            js_PublishMsg(&receipt, connection_->jet_stream(), message.get(), nullptr, &code);
        const Handle<jsPubAck, jsPubAck_Destroy> owned(receipt);
        if (room_) room_->end();
        if (status == NATS_OK) return receipt->Duplicate ? Answer::repeat : Answer::stored;
        if (code == JSStreamMessageExceedsMaximumErr)
            throw StageError("too_large", "the message is over the stream's max_msg_size");
        if (code == JSStreamStoreFailedErr || code == JSInsufficientResourcesErr ||
            code == JSAccountResourcesExceededErr) {
            // A full stream and a failing disk have the same code.
            if (const std::string why = reason_for(status); !why.starts_with("maximum "))
                notes.warn("it had to wait, because the server said " + in_quotes(why));
            return Answer::no_room;
        }
        connection_->check_passing(action_, status, code);
        return Answer::none;
    }

    // To a publisher, a deleted stream looks like an outage.
    void check_stream_exists() const {
        if (!connection_->is_up()) return;
        jsStreamInfo* found = nullptr;
        jsErrCode code{};
        js_GetStreamInfo(&found, connection_->jet_stream(), options_.stream.c_str(), nullptr, &code);
        const StreamInfo owned(found);
        if (code == JSStreamNotFoundErr) connection_->fail(action_, "the stream has been deleted");
    }

    const std::string stage_;
    const StreamOptions options_;
    const std::string action_ = "publish to " + in_quotes(options_.stream);
    const std::shared_ptr<const PipelineFacts> facts_;
    const std::string run_ =
        std::to_string(std::random_device()()) + " " + std::to_string(std::random_device()()) + " ";
    std::atomic<std::uint64_t> unkeyed_{0};
    std::optional<NatsConnection> connection_;
    std::optional<StreamRoom> room_;
    std::string subject_;
};

void build_writer(StreamOptions options, StageDraft& draft) {
    options.check(draft);
    if (options.duplicate_window < 100ms)
        draft.problem("duplicate_window", R"("duplicate_window" must be at least 100ms)");
    options.sets_bound = draft.options.find("max_items") != nullptr;
    draft.plan.execution = Execution::blocking;
    if (draft.shared_keys.find("concurrency") == nullptr && !draft.plan.options.ordered &&
        !draft.facts->is_ordered)
        draft.plan.options.concurrency = publishes_at_once;
    draft.wants_record_key = true;
    draft.plan.make_work = [stage = draft.plan.name, options = std::move(options), facts = draft.facts] {
        return std::make_unique<StreamPublisher>(stage, options, facts);
    };
}

}  // namespace

StageKind nats_write_kind() {
    return define_stage(
        "nats_write", Role::sink,
        "Publishes records, with their bodies, to a bounded NATS JetStream work queue.",
        nats_access_options<StreamOptions>()
            .option("stream", &StreamOptions::stream, "The stream, which is created if need be.", required)
            .option("max_items", &StreamOptions::max_items,
                    "The most messages that the stream holds. While it is full, the stage waits.", a_limit)
            .option("duplicate_window", &StreamOptions::duplicate_window,
                    "How long a new stream remembers message ids, and so leaves repeats out.", a_limit),
        build_writer);
}

}  // namespace weirline::stages
