#include "nats/connection.hpp"

#include <algorithm>
#include <condition_variable>
#include <mutex>

namespace weirline::stages {
namespace {

using namespace std::chrono_literals;

constexpr Duration between_attempts = 100ms;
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
    // A leader that steps down during a publish gives no code.
    return std::ranges::count(statuses, status) + std::ranges::count(codes, code) > 0 ||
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

std::int64_t NatsConnection::replicas() const {
    constexpr int usual = 3;
    if (access_.replicas > 0) return static_cast<std::int64_t>(access_.replicas);
    char** servers = nullptr;
    int count = 0;
    natsConnection_GetServers(core(), &servers, &count);
    std::for_each(servers, servers + count, std::free);
    std::free(servers);
    return count >= usual ? usual : 1;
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
