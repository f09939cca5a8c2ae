#include "nats/attempts.hpp"
#include "nats/intake.hpp"
#include "nats/message.hpp"
#include "nats/nats.hpp"
#include "nats/work_queue.hpp"

#include <weirline/simple_work.hpp>

namespace weirline::stages {
namespace {

using namespace std::chrono_literals;

// A message that comes this often may be what ends its workers, or may only have been held by them. It then
// runs alone, so that the next crash is its own.
constexpr std::uint64_t suspicious_deliveries = 3;
constexpr std::size_t most_crashes_alone = 2;
constexpr Duration long_look = 100ms;
constexpr Duration trial_patience = 1s;
constexpr std::size_t looks_between_checks = 50;
constexpr Duration between_looks = 10ms;

class QueueReader final : public StageWork {
public:
    QueueReader(QueueOptions options, std::shared_ptr<const PipelineFacts> facts)
        : options_(std::move(options)), facts_(std::move(facts)) {}

    void open(const StageSetup& setup) override {
        connection_.emplace(options_, setup.cancelled);
        queue_.emplace(options_, *connection_);
        attempts_.emplace(*connection_);
        leases_.emplace(*connection_, options_.ack_wait);
        intake_.emplace(*connection_, options_.stream, consumer_name, *leases_);
    }

    std::unique_ptr<Worker> make_worker() override {
        return worker_from([this](Call& call) { return next(call); });
    }

    void settled(const Settlement& settlement) noexcept override {
        const std::lock_guard lock(mutex_);
        const auto given = sequences_.extract(settlement.item);
        if (given && leases_ && settlement.complete && !facts_->is_trial)
            leases_->acknowledge(given.mapped());
    }

    void publish() override { withhold(); }
    void withhold() override {
        upcoming_.reset();
        intake_.reset();
        {
            const std::lock_guard lock(mutex_);
            leases_.reset();
        }
        attempts_->end();
    }

private:
    Step next(Call& call) {
        const std::stop_token stop = call.stop_token();
        if (!std::exchange(has_joined_, true)) queue_->join(call.notes(), stop);
        while (!stop.stop_requested()) {
            if (runs_alone_ && under_way() > 0) {
                await_settling(call, true);
                sleep_unless(stop, between_looks);
            } else if (!upcoming_) {
                if (!await_delivery(call)) break;
                runs_alone_ =
                    upcoming_ && upcoming_->times_delivered >= suspicious_deliveries && !facts_->is_trial;
            } else if (const auto crashes = runs_alone_ ? attempts_->begin(upcoming_->place, stop) : 0) {
                await_settling(call, false);
                give(call, *std::exchange(upcoming_, std::nullopt), *crashes);
                return Step::more;
            } else {
                sleep_unless(stop, long_look);
            }
        }
        await_settling(call, true);
        return Step::done;
    }

    // Returns false at the end of the input.
    bool await_delivery(Call& call) {
        // The first idle look may come before the server has had the last acknowledgement.
        const Duration patience = idle_looks_ > 1 ? long_look : between_looks;
        upcoming_ = intake_->next(facts_->is_trial ? trial_patience : patience, call.stop_token());
        idle_looks_ = upcoming_ || leases_->count() > 0 ? 0 : idle_looks_ + 1;
        if (upcoming_) return true;
        await_settling(call, true);
        if (!connection_->is_up()) call.notes().warn("it had to wait for the server");
        if (facts_->is_trial) return false;
        if (idle_looks_ == 0) return true;
        if (options_.ends_when_empty) return !queue_->is_drained();
        // Asking fails if the stream has been deleted.
        if (idle_looks_ % looks_between_checks == 0) queue_->is_drained();
        return true;
    }

    void give(Call& call, const Delivery& delivery, std::size_t crashes) {
        natsMsg* const message = delivery.message.get();
        {
            const std::lock_guard lock(mutex_);
            sequences_.emplace(given_++, delivery.sequence);
        }
        const std::string which = "message " + std::to_string(delivery.sequence) + " of " + options_.stream;
        Record record;
        try {
            record = record_of(message, parser_);
        } catch (const StageError& trouble) {
            record.body = std::make_shared<const Body>(Body{std::string(data_of(message))});
            return call.fail({trouble.error().kind, which + ": " + trouble.what()},
                             Value::of(std::move(record)));
        }
        const std::string id = header_of(message, message_id_header);
        record.key = std::make_shared<const std::string>(id.empty() ? delivery.place : id);
        record.postmark =
            std::make_shared<const Postmark>(Postmark{.mark = mark_of(message), .rank = delivery.stored_ns});
        if (crashes < most_crashes_alone) return call.emit(std::move(record));
        call.fail({whole_record_withheld,
                   which + " was delivered " + std::to_string(delivery.times_delivered) + " times, and " +
                       std::to_string(crashes) + " workers ended while it was all that they worked on"},
                  Value::of(std::move(record)));
    }

    std::size_t under_way() {
        const std::lock_guard lock(mutex_);
        return sequences_.size();
    }

    void await_settling(Call& call, bool awaits) {
        if (std::exchange(awaits_settling_, awaits) == awaits) return;
        *facts_->checkpoint_wanted += awaits ? 1 : -1;
        call.await_settling(awaits);
    }

    const QueueOptions options_;
    const std::shared_ptr<const PipelineFacts> facts_;
    std::optional<NatsConnection> connection_;
    std::optional<WorkQueue> queue_;
    std::optional<Attempts> attempts_;

    std::mutex mutex_;
    std::optional<Leases> leases_;
    std::map<std::uint64_t, std::uint64_t> sequences_;  // Of the items under way.

    // The worker's own.
    std::optional<Intake> intake_;
    std::optional<Delivery> upcoming_;
    JsonParser parser_;
    std::uint64_t given_ = 0;
    std::size_t idle_looks_ = 0;  // In a row, with no message held.
    bool has_joined_ = false;
    bool runs_alone_ = false;
    bool awaits_settling_ = false;
};

void build_reader(const QueueOptions& options, StageDraft& draft) {
    options.check(draft);
    if (options.ack_wait < 100ms) draft.problem("ack_wait", R"("ack_wait" must be at least 100ms)");
    draft.plan.shape = Shape::one_to_many;
    draft.plan.execution = Execution::blocking;
    draft.plan.wants_settled = draft.plan.acknowledges = true;
    draft.plan.make_work = [options, facts = draft.facts] {
        return std::make_unique<QueueReader>(options, facts);
    };
}

}  // namespace

StageKind nats_read_kind() {
    return define_stage(
        "nats_read", Role::source,
        "Takes records from a NATS JetStream work queue, which any number of processes share.",
        nats_access_options<QueueOptions>()
            .option("stream", &QueueOptions::stream, "The stream.", required)
            .option("ack_wait", &QueueOptions::ack_wait,
                    "How long a dead worker's messages wait before they go to another.", a_limit)
            .option("max_pending", &QueueOptions::max_pending,
                    "The most messages that all readers together may hold.", a_limit)
            .choice("until", &QueueOptions::ends_when_empty,
                    "`empty` ends once no message waits and no reader holds one. `stopped` waits for more.",
                    {{"empty", true}, {"stopped", false}}, changeable),
        build_reader);
}

}  // namespace weirline::stages
