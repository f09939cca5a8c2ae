#include "nats/connection.hpp"

#include <algorithm>
#include <charconv>
#include <condition_variable>
#include <mutex>
#include <thread>

namespace weirline::stages {
namespace {

using namespace std::chrono_literals;

constexpr Duration between_attempts = 100ms;
constexpr int usual_replicas = 3;
// A cluster of three that is just starting looks like one of two.
constexpr Duration third_server_patience = 2s;
constexpr std::int64_t ping_milliseconds = 5000;
// libnats 3.4 leaves out a signature whose first byte is 0, so one login in 256 is refused for no fault of
// the credentials. Each try has a new nonce to sign.
constexpr int signed_login_tries = 4;

natsStatus configure(natsOptions* options, const NatsAccess& access) {
    const std::vector<std::string> servers = access.servers();
    std::vector<const char*> urls(servers.size());
    std::ranges::transform(servers, urls.begin(), &std::string::c_str);
    natsOptions_SetName(options, "weirline");
    natsOptions_SetMaxReconnect(options, -1);
    natsOptions_SetReconnectWait(options, between_attempts / 1ms);
    natsOptions_SetPingInterval(options, ping_milliseconds);
    natsOptions_SetWriteDeadline(options, ping_milliseconds);
    natsOptions_SetFailRequestsOnDisconnect(options, true);
    natsOptions_SetSendAsap(options, true);
    // The default handler prints, and check_usable() finds what matters of it.
    natsOptions_SetErrorHandler(
        options, [](natsConnection*, natsSubscription*, natsStatus, void*) {}, nullptr);
    natsOptions_SetUserInfo(options, text_of(access.user), text_of(access.password));
    natsOptions_SetToken(options, text_of(access.token));

    natsStatus status = natsOptions_SetServers(options, urls.data(), static_cast<int>(urls.size()));
    if (status == NATS_OK &&
        (text_of(access.ca_file) != nullptr || text_of(access.cert_file) != nullptr ||
         std::ranges::any_of(servers, [](const std::string& one) { return one.starts_with("tls:"); })))
        status = natsOptions_SetSecure(options, true);
    if (status == NATS_OK && text_of(access.ca_file) != nullptr)
        status = natsOptions_LoadCATrustedCertificates(options, text_of(access.ca_file));
    if (status == NATS_OK && text_of(access.cert_file) != nullptr)
        status =
            natsOptions_LoadCertificatesChain(options, text_of(access.cert_file), text_of(access.key_file));
    if (status == NATS_OK && text_of(access.credentials) != nullptr)
        status = natsOptions_SetUserCredentialsFromFiles(options, text_of(access.credentials), nullptr);
    return status;
}

natsStatus log_in(natsConnection** core, natsOptions* options, const NatsAccess& access) {
    int tries_left = text_of(access.credentials) != nullptr ? signed_login_tries : 1;
    natsStatus status = NATS_CONNECTION_AUTH_FAILED;
    while (status == NATS_CONNECTION_AUTH_FAILED && tries_left-- > 0)
        status = natsConnection_Connect(core, options);
    return status;
}

}  // namespace

bool is_passing(natsStatus status, jsErrCode code) {
    constexpr std::array statuses{
        NATS_TIMEOUT,         NATS_NO_RESPONDERS,           NATS_NO_SERVER,
        NATS_IO_ERROR,        NATS_CONNECTION_DISCONNECTED, NATS_INSUFFICIENT_BUFFER,
        NATS_STALE_CONNECTION};
    // A server that is shutting down gives the last two.
    constexpr std::array codes{JSClusterNotAvailErr,  JSClusterNotLeaderErr,  JSClusterNoPeersErr,
                               JSClusterNotActiveErr, JSClusterIncompleteErr, JSStreamOfflineErr,
                               JSConsumerOfflineErr,  JSNotEnabledErr,        JSNotEnabledForAccountErr};
    // These are newer than libnats 3.4, which has no names for them.
    constexpr std::array newer_codes{
        10158,  // A message with this id is still being stored.
        10163,  // A write to this subject is still being stored.
        10167,  // Too many requests are queued for the stream.
        10194,  // The stream is offline, with a reason.
        10195,  // The consumer is.
    };
    // A leader that steps down during a publish gives no code.
    return std::ranges::count(statuses, status) + std::ranges::count(codes, code) > 0 ||
           std::ranges::count(newer_codes, static_cast<int>(code)) > 0 ||
           reason_for(status).starts_with("raft: ");
}

std::string reason_for(natsStatus status) {
    natsStatus last = NATS_OK;
    const char* detail = nats_GetLastError(&last);
    std::string why = last == status && detail != nullptr ? detail : natsStatus_GetText(status);
    // The library begins with its own file and line.
    if (why.starts_with('(') && why.find("): ") != std::string::npos) why.erase(0, why.find("): ") + 3);
    return status == NATS_NO_RESPONDERS ? why + "; JetStream may be off (nats-server -js)" : why;
}

std::int64_t number_in(const Json& object, std::string_view name) {
    std::int64_t number = 0;
    if (const Json* member = object.find(name))
        std::from_chars(member->text().begin(), member->text().end(), number);
    return number;
}

bool sleep_unless(const std::stop_token& stop, Duration time) {
    std::mutex alone;
    std::unique_lock lock(alone);
    return !std::condition_variable_any().wait_for(lock, stop, time, [&] { return stop.stop_requested(); });
}

NatsConnection::NatsConnection(const NatsAccess& access, const std::stop_token& stop) : access_(access) {
    const std::string first = access.servers().front();
    name_ = first.substr(first.find('@') == std::string::npos ? first.find("//") + 2 : first.rfind('@') + 1);
    natsOptions* made = nullptr;
    if (const natsStatus status = natsOptions_Create(&made); status != NATS_OK)
        fail("connect", reason_for(status));
    const Handle<natsOptions, natsOptions_Destroy> options(made);
    if (const natsStatus status = configure(made, access); status != NATS_OK)
        fail("connect", reason_for(status));
    natsConnection* core = nullptr;
    insist("connect", stop, [&](jsErrCode&) { return log_in(&core, made, access); });
    core_.reset(core);

    jsOptions patience;
    jsOptions_Init(&patience);
    patience.Wait = request_milliseconds;
    jsCtx* context = nullptr;
    if (const natsStatus status = natsConnection_JetStream(&context, core, &patience); status != NATS_OK)
        fail("connect", reason_for(status));
    jet_stream_.reset(context);
}

int NatsConnection::known_servers() const {
    char** servers = nullptr;
    int count = 0;
    natsConnection_GetServers(core(), &servers, &count);
    std::for_each(servers, servers + count, std::free);
    std::free(servers);
    return count;
}

// A cluster with no_advertise names none of its other servers, so only asking for the copies shows its size.
natsStatus NatsConnection::add_stream(const std::function<jsStreamConfig(std::int64_t)>& config_for,
                                      jsErrCode& code) const {
    const auto add = [&](std::int64_t replicas) {
        jsStreamConfig config = config_for(replicas);
        const natsStatus status = js_AddStream(nullptr, jet_stream(), &config, nullptr, &code);
        return code == JSStreamNameExistErr ? NATS_OK : status;  // Another process was quicker.
    };
    if (access_.replicas > 0) return add(static_cast<std::int64_t>(access_.replicas));
    const TimePoint give_up = std::chrono::steady_clock::now() + third_server_patience;
    while (true) {
        const natsStatus status = add(usual_replicas);
        if (code == JSStreamReplicasNotSupportedErr || code == JSNoLimitsErr) return add(1);
        if (code != JSClusterNoPeersErr || known_servers() >= usual_replicas ||
            reason_for(status).find("offline") != std::string::npos)
            return status;
        if (std::chrono::steady_clock::now() >= give_up) return add(1);
        std::this_thread::sleep_for(between_attempts);
    }
}

Json NatsConnection::ask(const std::string& action, const std::string& subject, const std::string& request,
                         const std::stop_token& stop) const {
    Json answer;
    insist(action, stop, [&](jsErrCode& code) {
        natsMsg* reply = nullptr;
        const natsStatus status = natsConnection_RequestString(&reply, core(), subject.c_str(),
                                                               request.c_str(), request_milliseconds);
        const NatsMessage owned(reply);
        if (status != NATS_OK) return status;
        answer = JsonParser().parse(
            {natsMsg_GetData(reply), static_cast<std::size_t>(natsMsg_GetDataLength(reply))});
        const Json* error = answer.find("error");
        if (error == nullptr) return NATS_OK;
        code = static_cast<jsErrCode>(number_in(*error, "err_code"));
        const Json* description = error->find("description");
        if (!is_passing(NATS_ERR, code))
            fail(action, to_text(description == nullptr ? *error : *description));
        return NATS_TIMEOUT;
    });
    return answer;
}

void NatsConnection::insist(const std::string& action, const std::stop_token& stop,
                            const std::function<natsStatus(jsErrCode&)>& attempt) const {
    const TimePoint give_up = std::chrono::steady_clock::now() + access_.connect_within;
    while (true) {
        jsErrCode code{};
        const natsStatus status = attempt(code);
        if (status == NATS_OK) return;
        check_passing(action, status, code);
        if (std::chrono::steady_clock::now() >= give_up || !sleep_unless(stop, between_attempts))
            fail(action, reason_for(status));
    }
}

void NatsConnection::check_passing(const std::string& action, natsStatus status, jsErrCode code) const {
    if (core_) check_usable(action);
    if (!is_passing(status, code)) fail(action, reason_for(status));
}

void NatsConnection::check_usable(const std::string& action) const {
    const char* said = nullptr;
    const natsStatus last = natsConnection_GetLastError(core(), &said);
    if (last == NATS_NOT_PERMITTED || natsConnection_IsClosed(core()))
        fail(action, said != nullptr && *said != '\0' ? said : "the connection is closed");
}

void NatsConnection::fail(const std::string& action, const std::string& why) const {
    throw StageError("nats", "cannot " + action + " at the NATS server " + name_ + ": " + why,
                     Severity::fatal);
}

}  // namespace weirline::stages
