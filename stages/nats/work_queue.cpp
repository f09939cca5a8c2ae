#include "nats/work_queue.hpp"

#include <weirline/suggest.hpp>

namespace weirline::stages {
namespace {

using namespace std::chrono_literals;

constexpr std::int64_t most_readers = 10'000;
constexpr Duration between_joins = 100ms;

}  // namespace

void WorkQueue::join(Notes& notes, const std::stop_token& stop) {
    const char* const stream = options_.stream.c_str();
    jsConsumerConfig config;
    jsConsumerConfig_Init(&config);
    config.Durable = consumer_name;
    config.AckPolicy = js_AckExplicit;
    config.AckWait = options_.ack_wait.count();
    config.MaxAckPending = static_cast<std::int64_t>(options_.max_pending);
    config.MaxWaiting = most_readers;
    // A message past a MaxDeliver would stay in the stream, where nobody sees it.
    config.MaxDeliver = -1;
    const TimePoint give_up = std::chrono::steady_clock::now() + options_.connect_within;
    for (bool is_missing = true; is_missing;) {
        connection_.insist("read the stream " + in_quotes(stream), stop, [&](jsErrCode& code) {
            const natsStatus status =
                js_AddConsumer(nullptr, connection_.jet_stream(), stream, &config, nullptr, &code);
            is_missing = code == JSStreamNotFoundErr;
            return is_missing ? NATS_OK : status;
        });
        if (!is_missing) break;
        const bool is_late = std::chrono::steady_clock::now() >= give_up;
        if (is_late && options_.ends_when_empty)
            throw StageError("nats", "there is no stream " + in_quotes(stream) + "; nats_write creates it",
                             Severity::fatal);
        if (is_late) notes.warn("it had to wait for the stream " + in_quotes(stream) + " to be created");
        if (!sleep_unless(stop, between_joins)) return;
    }
}

bool WorkQueue::is_drained() const {
    if (!connection_.is_up()) return false;
    jsConsumerInfo* found = nullptr;
    jsErrCode code{};
    const natsStatus status = js_GetConsumerInfo(&found, connection_.jet_stream(), options_.stream.c_str(),
                                                 consumer_name, nullptr, &code);
    const Handle<jsConsumerInfo, jsConsumerInfo_Destroy> info(found);
    if (status != NATS_OK) connection_.check_passing("read " + in_quotes(options_.stream), status, code);
    // While a cluster has no leader for it, a follower may answer with nothing but zeros.
    return status == NATS_OK && info->NumPending == 0 && info->NumAckPending == 0 &&
           (info->Cluster == nullptr || info->Cluster->Leader != nullptr);
}

}  // namespace weirline::stages
