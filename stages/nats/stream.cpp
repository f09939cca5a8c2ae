#include "nats/stream.hpp"

#include "nats/stream_room.hpp"

namespace weirline::stages {
namespace {

constexpr std::string_view with_headroom = "A weirline queue, whose producers keep below its bound";

natsStatus find_or_create(const NatsConnection& connection, const StreamOptions& options,
                          jsStreamInfo*& found, jsErrCode& code) {
    jsCtx* const context = connection.jet_stream();
    if (const natsStatus status = js_GetStreamInfo(&found, context, options.stream.c_str(), nullptr, &code);
        status != NATS_NOT_FOUND)
        return status;
    const std::string subject = "weirline." + options.stream;
    const char* subjects = subject.c_str();
    jsStreamConfig config;
    jsStreamConfig_Init(&config);
    config.Name = options.stream.c_str();
    config.Subjects = &subjects;
    config.SubjectsLen = 1;
    config.Retention = js_WorkQueuePolicy;
    // Bounded by bytes, some servers drop messages that they have acknowledged.
    config.MaxMsgs = static_cast<std::int64_t>(options.max_items);
    config.Discard = js_DiscardNew;
    config.Duplicates = options.duplicate_window.count();
    config.Replicas = connection.replicas();
    if (config.Replicas > 1) {
        config.MaxMsgs += StreamRoom::headroom;
        config.Description = with_headroom.data();
    }
    const natsStatus status = js_AddStream(&found, context, &config, nullptr, &code);
    return code == JSStreamNameExistErr ? NATS_TIMEOUT : status;  // Another process was quicker.
}

// Throws unless the stream is one to publish to.
std::string subject_of(const jsStreamConfig& config, const std::string& stream) {
    const auto* const subject =
        std::find_if(config.Subjects, config.Subjects + config.SubjectsLen,
                     [](std::string_view one) { return one.find_first_of("*>") == std::string_view::npos; });
    if (subject == config.Subjects + config.SubjectsLen)
        throw StageError("nats", stream + " has no subject without a wildcard to publish to");
    if (config.MaxAge > 0 || config.MaxMsgsPerSubject > 0 ||
        (config.Discard == js_DiscardOld && (config.MaxMsgs > 0 || config.MaxBytes > 0)))
        throw StageError("nats", stream +
                                     " drops old messages; use one that refuses new ones when it is full, or "
                                     "let weirline create it");
    return *subject;
}

}  // namespace

OpenStream open_stream(const NatsConnection& connection, const StreamOptions& options,
                       const StageSetup& setup) {
    const std::string stream = "the stream " + in_quotes(options.stream);
    jsStreamInfo* found = nullptr;
    connection.insist("open " + stream, setup.cancelled,
                      [&](jsErrCode& code) { return find_or_create(connection, options, found, code); });
    const StreamInfo info(found);
    jsStreamConfig& config = *info->Config;
    OpenStream opened{subject_of(config, stream)};
    if (config.MaxMsgs <= 0) {
        setup.notes.warn(stream + " exists already, and has no bound on its messages");
        return opened;
    }

    const std::int64_t headroom =
        config.Description != nullptr && config.Description == with_headroom ? StreamRoom::headroom : 0;
    const std::int64_t bound = config.MaxMsgs - headroom;
    const std::int64_t wanted = options.sets_bound ? static_cast<std::int64_t>(options.max_items) : bound;
    if (config.Replicas > 1) opened.bound_to_keep = std::max(bound, wanted);
    if (wanted < bound) {
        setup.notes.warn(stream + " keeps its max_items of " + std::to_string(bound) +
                         ", because lowering it could drop messages");
    } else if (wanted > bound) {
        config.MaxMsgs = wanted + headroom;
        connection.insist("raise max_items of " + stream, setup.cancelled, [&](jsErrCode& code) {
            return js_UpdateStream(nullptr, connection.jet_stream(), &config, nullptr, &code);
        });
    }
    return opened;
}

}  // namespace weirline::stages
