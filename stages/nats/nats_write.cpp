#include "builtin.hpp"
#include "nats/message.hpp"
#include "nats/stream_room.hpp"

#include <weirline/detail/digest.hpp>
#include <weirline/simple_work.hpp>
#include <weirline/suggest.hpp>

#include <random>

namespace weirline::stages {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t publishes_at_once = 16;
constexpr Duration first_wait = 5ms;
constexpr Duration longest_wait = 200ms;
constexpr std::string_view with_headroom = "A weirline queue, whose producers keep below its bound";

struct NatsWriteOptions : NatsAccess {
    std::string stream;
    std::size_t max_items = 10'000;
    Duration duplicate_window = 2min;
};

using StreamInfo = Handle<jsStreamInfo, jsStreamInfo_Destroy>;

class StreamPublisher final : public StageWork {
public:
    StreamPublisher(std::string stage, NatsWriteOptions options, bool sets_bound,
                    std::shared_ptr<const PipelineFacts> facts)
        : stage_(std::move(stage)),
          options_(std::move(options)),
          sets_bound_(sets_bound),
          facts_(std::move(facts)) {}

    void open(const StageSetup& setup) override {
        connection_.emplace(options_, setup.cancelled);
        jsStreamInfo* found = nullptr;
        connection_->insist("open the stream " + in_quotes(options_.stream), setup.cancelled,
                            [&](jsErrCode& code) { return find_or_create(found, code); });
        adopt(*StreamInfo(found)->Config, setup);
    }

    std::unique_ptr<Worker> make_worker() override {
        return worker_from([this](Call& call) {
            send(call);
            return Step::done;
        });
    }

private:
    natsStatus find_or_create(jsStreamInfo*& found, jsErrCode& code) const {
        jsCtx* const context = connection_->jet_stream();
        if (const natsStatus status =
                js_GetStreamInfo(&found, context, options_.stream.c_str(), nullptr, &code);
            status != NATS_NOT_FOUND)
            return status;
        const std::string subject = "weirline." + options_.stream;
        const char* subjects = subject.c_str();
        jsStreamConfig config;
        jsStreamConfig_Init(&config);
        config.Name = options_.stream.c_str();
        config.Subjects = &subjects;
        config.SubjectsLen = 1;
        config.Retention = js_WorkQueuePolicy;
        // Bounded by bytes, some servers drop messages that they have acknowledged.
        config.MaxMsgs = static_cast<std::int64_t>(options_.max_items);
        config.Discard = js_DiscardNew;
        config.Duplicates = options_.duplicate_window.count();
        config.Replicas = connection_->replicas();
        if (config.Replicas > 1) {
            config.MaxMsgs += StreamRoom::headroom;
            config.Description = with_headroom.data();
        }
        const natsStatus status = js_AddStream(&found, context, &config, nullptr, &code);
        return code == JSStreamNameExistErr ? NATS_TIMEOUT : status;  // Another process was quicker.
    }

    void adopt(jsStreamConfig& config, const StageSetup& setup) {
        const std::string stream = "the stream " + in_quotes(options_.stream);
        const auto* const subject = std::find_if(
            config.Subjects, config.Subjects + config.SubjectsLen,
            [](std::string_view one) { return one.find_first_of("*>") == std::string_view::npos; });
        if (subject == config.Subjects + config.SubjectsLen)
            throw StageError("nats", stream + " has no subject without a wildcard to publish to");
        subject_ = *subject;
        if (config.MaxAge > 0 || config.MaxMsgsPerSubject > 0 ||
            (config.Discard == js_DiscardOld && (config.MaxMsgs > 0 || config.MaxBytes > 0)))
            throw StageError("nats", stream +
                                         " drops old messages; use one that refuses new ones when it is "
                                         "full, or let weirline create it");
        const auto wanted = static_cast<std::int64_t>(options_.max_items);
        if (config.MaxMsgs <= 0)
            return setup.notes.warn(stream + " exists already, and has no bound on its messages");
        const std::int64_t headroom =
            config.Description != nullptr && config.Description == with_headroom ? StreamRoom::headroom : 0;
        const std::int64_t bound = config.MaxMsgs - headroom;
        if (config.Replicas > 1)
            room_.emplace(*connection_, options_.stream, sets_bound_ ? std::max(bound, wanted) : bound);
        if (!sets_bound_ || bound == wanted) return;
        if (bound > wanted)
            return setup.notes.warn(stream + " keeps its max_items of " + std::to_string(bound) +
                                    ", because lowering it could drop messages");
        config.MaxMsgs = wanted + headroom;
        connection_->insist("raise max_items of " + stream, setup.cancelled, [&](jsErrCode& code) {
            return js_UpdateStream(nullptr, connection_->jet_stream(), &config, nullptr, &code);
        });
    }

    // A record of a typed graph has no key, so its id only covers this run's own repeats.
    std::string id_of(const Record& record) {
        return detail::to_hex(detail::digest_of(
            {facts_->fingerprint, stage_, record.key ? *record.key : run_ + std::to_string(++unkeyed_)}));
    }

    void send(Call& call) {
        const auto& record = call.input().as<Record>();
        const std::string id = id_of(record);
        bool may_have_arrived = false;
        for (Duration wait = first_wait;; wait = std::min(2 * wait, longest_wait)) {
            jsPubAck* answer = nullptr;
            jsErrCode code{};
            natsStatus status = NATS_CONNECTION_DISCONNECTED;
            if (connection_->is_up()) {
                const NatsMessage message =
                    message_of(record, subject_, id,
                               static_cast<std::size_t>(natsConnection_GetMaxPayload(connection_->core())));
                if (!room_ || room_->begin()) {
                    status = js_PublishMsg(&answer, connection_->jet_stream(), message.get(), nullptr, &code);
                    if (room_) room_->end();
                } else {
                    code = JSStreamStoreFailedErr;  // As the server says that it is full.
                }
            }
            const Handle<jsPubAck, jsPubAck_Destroy> owned(answer);
            if (status == NATS_OK)
                return call.notes().count("records left out, because the stream had got them before",
                                          answer->Duplicate && !may_have_arrived ? 1 : 0);
            if (code == JSStreamMessageExceedsMaximumErr)
                throw StageError("too_large", "the message is over the stream's max_msg_size");
            if (code != JSStreamStoreFailedErr && code != JSInsufficientResourcesErr &&
                code != JSAccountResourcesExceededErr) {
                connection_->check_passing(
                    "publish to " + in_quotes(options_.stream),
                    natsConnection_IsClosed(connection_->core()) ? NATS_CONNECTION_CLOSED : status, code);
                call.notes().warn("it had to wait for the server");
                may_have_arrived = true;
            }
            if (!sleep_unless(call.stop_token(), wait)) throw StageError("stopped", "publishing was stopped");
        }
    }

    const std::string stage_;
    const NatsWriteOptions options_;
    const bool sets_bound_;
    const std::shared_ptr<const PipelineFacts> facts_;
    const std::string run_ =
        std::to_string(std::random_device()()) + " " + std::to_string(std::random_device()()) + " ";
    std::atomic<std::uint64_t> unkeyed_{0};
    std::optional<NatsConnection> connection_;
    std::optional<StreamRoom> room_;
    std::string subject_;
};

void build_writer(const NatsWriteOptions& options, StageDraft& draft) {
    if (const std::string problem = options.problem(); !problem.empty()) draft.problem("url", problem);
    if (const std::string problem = problem_with_stream_name(options.stream); !problem.empty())
        draft.problem("stream", problem);
    draft.plan.execution = Execution::blocking;
    if (draft.shared_keys.find("concurrency") == nullptr && !draft.plan.options.ordered &&
        !draft.facts->is_ordered)
        draft.plan.options.concurrency = publishes_at_once;
    draft.wants_record_key = true;
    draft.plan.make_work = [stage = draft.plan.name, options,
                            sets_bound = draft.options.find("max_items") != nullptr, facts = draft.facts] {
        return std::make_unique<StreamPublisher>(stage, options, sets_bound, facts);
    };
}

}  // namespace

StageKind nats_write_kind() {
    return define_stage(
        "nats_write", Role::sink,
        "Publishes records, with their bodies, to a bounded NATS JetStream work queue.",
        nats_access_options<NatsWriteOptions>()
            .option("stream", &NatsWriteOptions::stream, "The stream, which is created if need be.", required)
            .option("max_items", &NatsWriteOptions::max_items,
                    "The most messages that the stream holds. While it is full, the stage waits.", a_limit)
            .option("duplicate_window", &NatsWriteOptions::duplicate_window,
                    "How long a new stream remembers message ids, and so leaves repeats out.", a_limit),
        build_writer);
}

}  // namespace weirline::stages
