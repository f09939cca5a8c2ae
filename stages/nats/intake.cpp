#include "nats/intake.hpp"

#include "nats/message.hpp"

#include <weirline/suggest.hpp>

#include <algorithm>

namespace weirline::stages {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t most_pulled = 64;
constexpr Bytes most_pulled_bytes = mebibytes(4);
// Messages that are taken this quickly had room waiting for them.
constexpr Duration quick_uptake = 2ms;
constexpr Duration pull_lifetime = 500ms;
constexpr Duration after_refusal = 20ms;

}  // namespace

Intake::Intake(const NatsConnection& connection, std::string stream, const char* consumer, Leases& leases)
    : connection_(connection),
      stream_(std::move(stream)),
      pull_subject_("$JS.API.CONSUMER.MSG.NEXT." + stream_ + "." + consumer),
      leases_(leases) {
    natsInbox* name = nullptr;
    natsStatus status = natsInbox_Create(&name);
    const Handle<natsInbox, natsInbox_Destroy> owned(name);
    natsSubscription* made = nullptr;
    if (status == NATS_OK)
        status = natsConnection_SubscribeSync(&made, connection.core(),
                                              ((inbox_ = std::string(name) + ".") + "*").c_str());
    if (status != NATS_OK) throw StageError("nats", natsStatus_GetText(status), Severity::fatal);
    subscription_.reset(made);
    thread_ = std::jthread([this] { receive(); });
}

Intake::~Intake() {
    if (connection_.is_up() &&
        natsSubscription_DrainTimeout(subscription_.get(), NatsConnection::request_milliseconds) == NATS_OK)
        natsSubscription_WaitForDrainCompletion(subscription_.get(), NatsConnection::request_milliseconds);
    closing_ = true;
    natsSubscription_Unsubscribe(subscription_.get());
}

std::optional<Delivery> Intake::next(Duration patience, const std::stop_token& stop) {
    std::unique_lock lock(mutex_);
    const TimePoint give_up = std::chrono::steady_clock::now() + patience;
    while (arrived_.empty()) {
        const TimePoint now = std::chrono::steady_clock::now();
        if (now >= next_pull_) ask(now);
        if (now >= give_up || stop.stop_requested()) return std::nullopt;
        const TimePoint planned = next_pull_;
        changed_.wait_until(lock, stop, std::min(give_up, planned),
                            [&] { return !arrived_.empty() || next_pull_ != planned; });
    }
    Delivery first = std::move(arrived_.front());
    arrived_.pop_front();
    return first;
}

void Intake::ask(TimePoint now) {
    connection_.check_usable("read " + in_quotes(stream_));
    next_pull_ = now + after_refusal;
    if (!connection_.is_up()) return;
    awaited_ = at_once_ = std::clamp<std::size_t>(
        now - last_arrival_ < quick_uptake ? 2 * at_once_ : at_once_ / 2, 1, most_pulled);
    const std::string request = to_json(Json::Object{
        {"batch", at_once_},
        {"expires", pull_lifetime.count()},
        {"max_bytes", most_pulled_bytes.count +
                          static_cast<std::size_t>(natsConnection_GetMaxPayload(connection_.core()))}});
    natsConnection_PublishRequestString(connection_.core(), pull_subject_.c_str(),
                                        (inbox_ + std::to_string(++pulls_)).c_str(), request.c_str());
    // The server says when it has expired, unless the pull or the server is lost.
    next_pull_ = now + 2 * pull_lifetime;
}

void Intake::receive() {
    while (!closing_) {
        natsMsg* message = nullptr;
        const natsStatus status =
            natsSubscription_NextMsg(&message, subscription_.get(), pull_lifetime / 1ms);
        if (status == NATS_OK) accept(NatsMessage(message));
        if (status == NATS_INVALID_SUBSCRIPTION || status == NATS_CONNECTION_CLOSED) return;
    }
}

void Intake::accept(NatsMessage message) {
    jsMsgMetaData* found = nullptr;
    const bool is_delivery = natsMsg_GetMetaData(&found, message.get()) == NATS_OK;
    const Handle<jsMsgMetaData, jsMsgMetaData_Destroy> facts(found);
    const TimePoint now = std::chrono::steady_clock::now();
    const std::lock_guard lock(mutex_);
    if (is_delivery) {
        last_arrival_ = now;
        if (awaited_ > 0 && --awaited_ == 0) next_pull_ = now;
        const std::uint64_t sequence = facts->Sequence.Stream;
        if (leases_.take(sequence, natsMsg_GetReply(message.get())))
            arrived_.push_back(
                {std::move(message), sequence, facts->NumDelivered, facts->Timestamp,
                 stream_ + "." + std::to_string(sequence) + "." + std::to_string(facts->Timestamp)});
    } else if (natsMsg_GetSubject(message.get()) == inbox_ + std::to_string(pulls_)) {
        next_pull_ =
            now +
            (awaited_ < at_once_ || header_of(message.get(), "Status") == "408" ? Duration() : after_refusal);
        awaited_ = 0;
    }
    changed_.notify_one();
}

}  // namespace weirline::stages
