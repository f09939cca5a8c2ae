// It uses the bucket's stream, because the library's key-value calls do not say which error they met, and
// may read a copy that is behind.

#include "nats/bucket.hpp"

#include "nats/message.hpp"

#include <charconv>

namespace weirline::stages {
namespace {

using namespace std::chrono_literals;

constexpr Duration bucket_lifetime = 7 * 24h;
constexpr Bytes largest_bucket = mebibytes(256);
// Newer clusters give this code, which libnats 3.4 has no name for, while another write is being stored.
constexpr int wrong_last_sequence_in_cluster = 10164;
// A server that is shutting down refuses for a moment.
constexpr Duration refusal_patience = 1s;

}  // namespace

Bucket::Bucket(const NatsConnection& connection, const char* name, const std::stop_token& stop)
    : connection_(connection), name_(name), action_("use the bucket " + name_) {
    connection.insist(action_, stop, [this](jsErrCode& code) {
        code = JSClusterNotAvailErr;  // Any error may pass, since another process may be creating it too.
        return find_or_create();
    });
}

natsStatus Bucket::find_or_create() const {
    const std::string stream = "KV_" + name_;
    jsStreamInfo* found = nullptr;
    const natsStatus status =
        js_GetStreamInfo(&found, connection_.jet_stream(), stream.c_str(), nullptr, nullptr);
    const StreamInfo owned(found);
    if (status != NATS_NOT_FOUND) return status;
    const std::string all_keys = "$KV." + name_ + ".>";
    const char* subjects = all_keys.c_str();
    // What makes a stream a bucket that keeps one value for each key.
    const auto config_for = [&](std::int64_t replicas) {
        jsStreamConfig config;
        jsStreamConfig_Init(&config);
        config.Name = stream.c_str();
        config.Subjects = &subjects;
        config.SubjectsLen = 1;
        config.MaxMsgsPerSubject = 1;
        config.MaxAge = bucket_lifetime.count();
        config.MaxBytes = static_cast<std::int64_t>(largest_bucket.count);
        config.Discard = js_DiscardNew;
        config.AllowRollup = config.DenyDelete = config.AllowDirect = true;
        config.Replicas = replicas;
        return config;
    };
    jsErrCode code{};
    return connection_.add_stream(config_for, code);
}

std::optional<Bucket::Entry> Bucket::read(const std::string& key) {
    connection_.check_usable(action_);
    if (!connection_.is_up()) return std::nullopt;
    natsMsg* found = nullptr;
    jsErrCode code{};
    const natsStatus status = js_GetLastMsg(&found, connection_.jet_stream(), ("KV_" + name_).c_str(),
                                            subject_of(key).c_str(), nullptr, &code);
    const NatsMessage message(found);
    if (code == JSNoMessageFoundErr) return Entry();
    if (status != NATS_OK) {
        note_failure(key, status, code);
        return std::nullopt;
    }
    Entry entry{.revision = natsMsg_GetSequence(found), .written = Duration(natsMsg_GetTime(found))};
    const std::string_view digits = data_of(found);
    std::from_chars(digits.begin(), digits.end(), entry.number);
    return entry;
}

std::optional<std::uint64_t> Bucket::write(const std::string& key, std::int64_t number,
                                           std::optional<std::uint64_t> over) {
    connection_.check_usable(action_);
    if (!connection_.is_up()) return std::nullopt;
    jsPubOptions expected;
    jsPubOptions_Init(&expected);
    expected.ExpectLastSubjectSeq = over.value_or(0);
    expected.ExpectNoMessage = over == 0U;
    const std::string digits = std::to_string(number);
    jsPubAck* answer = nullptr;
    jsErrCode code{};
    const natsStatus status = js_Publish(&answer, connection_.jet_stream(), subject_of(key).c_str(),
                                         digits.data(), static_cast<int>(digits.size()), &expected, &code);
    const Handle<jsPubAck, jsPubAck_Destroy> owned(answer);
    if (status != NATS_OK && code != JSStreamWrongLastSequenceErr &&
        static_cast<int>(code) != wrong_last_sequence_in_cluster) {
        note_failure(key, status, code);
        return std::nullopt;
    }
    if (refusal_ && refusal_->key == key) refusal_.reset();
    return status == NATS_OK ? answer->Sequence : 0;
}

void Bucket::note_failure(const std::string& key, natsStatus status, jsErrCode code) {
    if (status == NATS_NO_RESPONDERS || code == JSStreamNotFoundErr) {
        status = find_or_create();
        code = {};
    }
    if (status == NATS_OK || is_passing(status, code)) return refusal_.reset();
    const TimePoint now = std::chrono::steady_clock::now();
    if (!refusal_) refusal_ = {key, now};
    if (now - refusal_->since > refusal_patience) connection_.fail(action_, reason_for(status));
}

}  // namespace weirline::stages
