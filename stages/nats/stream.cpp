#include "nats/stream.hpp"

#include "nats/stream_room.hpp"

namespace weirline::stages {
namespace {

constexpr std::string_view with_headroom = "A weirline queue, whose producers keep below its bound";

natsStatus create_if_missing(const NatsConnection& connection, const StreamOptions& options,
                             jsErrCode& code) {
    jsStreamInfo* found = nullptr;
    const natsStatus status =
        js_GetStreamInfo(&found, connection.jet_stream(), options.stream.c_str(), nullptr, &code);
    const StreamInfo owned(found);
    if (status != NATS_NOT_FOUND) return status;
    const std::string subject = "weirline." + options.stream;
    const char* subjects = subject.c_str();
    const auto config_for = [&](std::int64_t replicas) {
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
        config.Replicas = replicas;
        if (replicas > 1) {
            config.MaxMsgs += StreamRoom::headroom;
            config.Description = with_headroom.data();
        }
        return config;
    };
    const natsStatus added = connection.add_stream(config_for, code);
    // Another process was quicker, and its stream may not be ready yet.
    return code == JSStreamNameExistErr ? NATS_TIMEOUT : added;
}

std::string_view text_in(const Json& object, std::string_view name) {
    const Json* member = object.find(name);
    return member == nullptr ? "" : member->text();
}

// Empty if the stream keeps each message until a reader has acknowledged it, and no longer.
std::string fault_of(const Json& config) {
    const std::string_view retention = text_in(config, "retention");
    if (retention == "interest") return "has interest retention, so it drops messages while it has no reader";
    if (retention != "workqueue") return "has limits retention, so reading a message makes no room in it";
    const bool has_max_bytes = number_in(config, "max_bytes") > 0;
    if (number_in(config, "max_age") > 0 || number_in(config, "max_msgs_per_subject") > 0 ||
        (text_in(config, "discard") != "new" && (number_in(config, "max_msgs") > 0 || has_max_bytes)))
        return "drops old messages";
    // libnats does not tell the server's version. Every stream has had this setting since 2.10.
    const bool is_before_2_10 = config.find("compression") == nullptr;
    if (has_max_bytes && is_before_2_10) return "has max_bytes, at which NATS 2.9 drops messages";
    if (text_in(config, "no_ack") == "true") return "has no_ack, so it never says that a message is stored";
    return "";
}

std::string subject_of(const Json& config, const std::string& stream) {
    if (const Json* subjects = config.find("subjects")) {
        for (const Json& subject : subjects->array()) {
            if (subject.text().find_first_of("*>") == std::string_view::npos)
                return std::string(subject.text());
        }
    }
    throw StageError("nats", stream + " has no subject without a wildcard to publish to");
}

// An update replaces the whole configuration, so it has to repeat the settings that we do not know.
std::string with_max_messages(const Json& config, std::int64_t most) {
    Json::Object settings = config.object();
    for (auto& [name, value] : settings) {
        if (name == "max_msgs") value = most;
    }
    return to_json(std::move(settings));
}

}  // namespace

OpenStream open_stream(const NatsConnection& connection, const StreamOptions& options,
                       const StageSetup& setup) {
    const std::string stream = "the stream " + in_quotes(options.stream);
    connection.insist("open " + stream, setup.cancelled,
                      [&](jsErrCode& code) { return create_if_missing(connection, options, code); });
    const Json info =
        connection.ask("open " + stream, "$JS.API.STREAM.INFO." + options.stream, "", setup.cancelled);
    if (info.find("config") == nullptr) connection.fail("open " + stream, "the answer has no configuration");
    const Json& config = *info.find("config");
    OpenStream opened{subject_of(config, stream)};
    if (const std::string fault = fault_of(config); !fault.empty()) {
        throw StageError("nats", stream + " " + fault +
                                     "; use a work queue that refuses new messages at its max_msgs, or let "
                                     "weirline create it");
    }
    const std::int64_t most_messages = number_in(config, "max_msgs");
    if (most_messages <= 0) {
        setup.notes.warn(stream + " exists already, and has no bound on its messages");
        return opened;
    }

    const std::int64_t headroom = text_in(config, "description") == with_headroom ? StreamRoom::headroom : 0;
    const std::int64_t bound = most_messages - headroom;
    const std::int64_t wanted = options.sets_bound ? static_cast<std::int64_t>(options.max_items) : bound;
    if (number_in(config, "num_replicas") > 1) opened.bound_to_keep = std::max(bound, wanted);
    if (wanted < bound) {
        setup.notes.warn(stream + " keeps its max_items of " + std::to_string(bound) +
                         ", because lowering it could drop messages");
    } else if (wanted > bound) {
        connection.ask("raise max_items of " + stream, "$JS.API.STREAM.UPDATE." + options.stream,
                       with_max_messages(config, wanted + headroom), setup.cancelled);
    }
    return opened;
}

}  // namespace weirline::stages
