#pragma once

#include "support/handle.hpp"

#include <weirline/error.hpp>
#include <weirline/option_set.hpp>

#include <nats/nats.h>

#include <stop_token>

namespace weirline::stages {

struct NatsAccess {
    std::vector<std::string> url;
    std::optional<std::string> user;
    std::optional<std::string> password;
    std::optional<std::string> token;
    std::optional<std::string> credentials;
    std::optional<std::string> ca_file;
    std::optional<std::string> cert_file;
    std::optional<std::string> key_file;
    Duration connect_within = std::chrono::seconds(10);
    std::size_t replicas = 0;

    // Empty if nothing is wrong.
    std::string problem() const;
};

template <class Options>
OptionSet<Options> nats_access_options() {
    constexpr OptionRules secret{.secrecy = Secrecy::all, .may_change = true};
    return OptionSet<Options>()
        .option("url", &NatsAccess::url,
                "The server, as nats://HOST:PORT or tls://HOST:PORT, or a list of a cluster's servers.",
                {.required = true, .secrecy = Secrecy::url_query_and_password, .may_change = true})
        .option("user", &NatsAccess::user, "With `password`, who logs in.", changeable)
        .option("password", &NatsAccess::password, "The password of `user`.", secret)
        .option("token", &NatsAccess::token, "A token to log in with.", secret)
        .option("credentials", &NatsAccess::credentials, "A `.creds` file to log in with.", changeable)
        .option("ca_file", &NatsAccess::ca_file, "Turns TLS on, and trusts these certificates.", changeable)
        .option("cert_file", &NatsAccess::cert_file, "With `key_file`, the client's own certificate.",
                changeable)
        .option("key_file", &NatsAccess::key_file, "The key of `cert_file`.", changeable)
        .option("connect_within", &NatsAccess::connect_within,
                "How long to wait for the server at the start. Later outages are waited out.", a_limit)
        .add({"replicas",
              "The copies of what it creates on the server. By default 3 in a cluster of that many, else 1.",
              a_limit},
             [](const Config& config, NatsAccess& access) { read_config(config, access.replicas); });
}

using NatsMessage = Handle<natsMsg, natsMsg_Destroy>;

// A connection that mends itself for ever. Any thread may use it. Its errors are fatal StageErrors.
class NatsConnection {
public:
    // The longest that any request waits, so that a stop is noticed.
    static constexpr std::int64_t request_milliseconds = 2000;

    NatsConnection(const NatsAccess& access, const std::stop_token& stop);

    natsConnection* core() const { return core_.get(); }
    jsCtx* jet_stream() const { return jet_stream_.get(); }
    bool is_up() const { return natsConnection_Status(core()) == NATS_CONN_STATUS_CONNECTED; }
    std::int64_t replicas() const;

    // Repeats `attempt` through the outages and elections that `connect_within` allows for.
    void insist(const std::string& action, const std::stop_token& stop,
                const std::function<natsStatus(jsErrCode&)>& attempt) const;
    // Throws unless waiting may mend what went wrong.
    void check_passing(const std::string& action, natsStatus status, jsErrCode code) const;

    // A bucket of small values that expire, which it creates if need be.
    Handle<kvStore, kvStore_Destroy> open_bucket(const char* name, const std::stop_token& stop) const;

private:
    [[noreturn]] void fail(const std::string& action, natsStatus status) const;

    const NatsAccess& access_;
    std::string name_;  // Without credentials.
    Handle<natsConnection, natsConnection_Destroy> core_;
    Handle<jsCtx, jsCtx_Destroy> jet_stream_;
};

// Says whether the whole time has passed.
bool sleep_unless(const std::stop_token& stop, Duration time);

}  // namespace weirline::stages
