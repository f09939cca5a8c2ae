#include "nats/connection.hpp"

#include <weirline/text.hpp>

#include <algorithm>
#include <condition_variable>
#include <mutex>

namespace weirline::stages {
namespace {

using namespace std::chrono_literals;

constexpr Duration between_attempts = 100ms;
constexpr std::int64_t ping_milliseconds = 5000;
constexpr Duration bucket_lifetime = 7 * 24h;
constexpr Bytes largest_bucket = mebibytes(256);

std::vector<std::string> servers_of(const NatsAccess& access) {
    std::vector<std::string> servers;
    for (std::string_view rest : access.url) {
        for (std::size_t comma = 0; comma != std::string_view::npos; rest.remove_prefix(comma + 1)) {
            comma = rest.find(',');
            servers.emplace_back(trim(rest.substr(0, comma)));
        }
    }
    return servers;
}

const char* text_of(const std::optional<std::string>& option) {
    return option && !option->empty() ? option->c_str() : nullptr;
}

natsStatus configure(natsOptions* options, const NatsAccess& access) {
    const std::vector<std::string> servers = servers_of(access);
    std::vector<const char*> urls(servers.size());
    std::ranges::transform(servers, urls.begin(), &std::string::c_str);
    natsOptions_SetName(options, "weirline");
    natsOptions_SetMaxReconnect(options, -1);
    natsOptions_SetReconnectWait(options, between_attempts / 1ms);
    natsOptions_SetPingInterval(options, ping_milliseconds);
    natsOptions_SetWriteDeadline(options, ping_milliseconds);
    natsOptions_SetFailRequestsOnDisconnect(options, true);
    natsOptions_SetSendAsap(options, true);
    // The default handler prints, and the requests that such an error concerns fail by themselves.
    natsOptions_SetErrorHandler(
        options, [](natsConnection*, natsSubscription*, natsStatus, void*) {}, nullptr);
    natsOptions_SetUserInfo(options, text_of(access.user), text_of(access.password));
    natsOptions_SetToken(options, text_of(access.token));

    natsStatus status = natsOptions_SetServers(options, urls.data(), static_cast<int>(urls.size()));
    if (status == NATS_OK && (text_of(access.ca_file) != nullptr || text_of(access.cert_file) != nullptr ||
                              servers.front().starts_with("tls:")))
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

bool is_passing(natsStatus status, jsErrCode code) {
    constexpr std::array statuses{
        NATS_TIMEOUT,         NATS_NO_RESPONDERS,           NATS_NO_SERVER,
        NATS_IO_ERROR,        NATS_CONNECTION_DISCONNECTED, NATS_INSUFFICIENT_BUFFER,
        NATS_STALE_CONNECTION};
    constexpr std::array codes{JSClusterNotAvailErr,  JSClusterNotLeaderErr,  JSClusterNoPeersErr,
                               JSClusterNotActiveErr, JSClusterIncompleteErr, JSStreamOfflineErr,
                               JSConsumerOfflineErr};
    return std::ranges::count(statuses, status) + std::ranges::count(codes, code) > 0;
}

}  // namespace

std::string NatsAccess::problem() const {
    const std::vector<std::string> servers = servers_of(*this);
    const auto has_scheme = [](const std::string& server) {
        return server.starts_with("nats://") || server.starts_with("tls://");
    };
    if (servers.empty() || !std::ranges::all_of(servers, has_scheme))
        return "a server's URL must start with nats:// or tls://";
    if ((text_of(cert_file) == nullptr) != (text_of(key_file) == nullptr))
        return R"("cert_file" and "key_file" need each other)";
    return {};
}

bool sleep_unless(const std::stop_token& stop, Duration time) {
    std::mutex alone;
    std::unique_lock lock(alone);
    return !std::condition_variable_any().wait_for(lock, stop, time, [&] { return stop.stop_requested(); });
}

NatsConnection::NatsConnection(const NatsAccess& access, const std::stop_token& stop) : access_(access) {
    const std::string first = servers_of(access).front();
    name_ = first.substr(first.find('@') == std::string::npos ? first.find("//") + 2 : first.rfind('@') + 1);
    natsOptions* made = nullptr;
    if (const natsStatus status = natsOptions_Create(&made); status != NATS_OK) fail("connect", status);
    const Handle<natsOptions, natsOptions_Destroy> options(made);
    if (const natsStatus status = configure(made, access); status != NATS_OK) fail("connect", status);
    natsConnection* core = nullptr;
    insist("connect", stop, [&](jsErrCode&) { return natsConnection_Connect(&core, made); });
    core_.reset(core);

    jsOptions patience;
    jsOptions_Init(&patience);
    patience.Wait = request_milliseconds;
    jsCtx* context = nullptr;
    if (const natsStatus status = natsConnection_JetStream(&context, core, &patience); status != NATS_OK)
        fail("connect", status);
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
            fail(action, status);
    }
}

void NatsConnection::check_passing(const std::string& action, natsStatus status, jsErrCode code) const {
    if (!is_passing(status, code)) fail(action, status);
}

void NatsConnection::fail(const std::string& action, natsStatus status) const {
    natsStatus last = NATS_OK;
    const char* detail = nats_GetLastError(&last);
    std::string_view why = last == status && detail != nullptr ? detail : natsStatus_GetText(status);
    // The library begins with its own file and line.
    if (why.starts_with('(') && why.find("): ") != std::string_view::npos)
        why.remove_prefix(why.find("): ") + 3);
    const char* const hint = status == NATS_NO_RESPONDERS ? "; JetStream may be off (nats-server -js)" : "";
    throw StageError("nats",
                     "cannot " + action + " at the NATS server " + name_ + ": " + std::string(why) + hint,
                     Severity::fatal);
}

Handle<kvStore, kvStore_Destroy> NatsConnection::open_bucket(const char* name,
                                                             const std::stop_token& stop) const {
    kvStore* bucket = nullptr;
    insist(std::string("open the bucket ") + name, stop, [&](jsErrCode& code) {
        if (const natsStatus found = js_KeyValue(&bucket, jet_stream(), name); found != NATS_NOT_FOUND)
            return found;
        kvConfig config;
        kvConfig_Init(&config);
        config.Bucket = name;
        config.History = 1;
        config.TTL = bucket_lifetime.count();
        config.MaxBytes = static_cast<std::int64_t>(largest_bucket.count);
        config.Replicas = static_cast<int>(replicas());
        code = JSClusterNotAvailErr;  // It gives no code, and another process may be creating it too.
        return js_CreateKeyValue(&bucket, jet_stream(), &config);
    });
    return Handle<kvStore, kvStore_Destroy>(bucket);
}

}  // namespace weirline::stages
