#pragma once

#include "lib/common/handle.hpp"
#include "nats/access.hpp"

#include <weirline/error.hpp>

#include <nats/nats.h>

#include <stop_token>

namespace weirline::stages {

using NatsMessage = Handle<natsMsg, natsMsg_Destroy>;
using StreamInfo = Handle<jsStreamInfo, jsStreamInfo_Destroy>;

// A connection that mends itself for ever. Any thread may use it. Its errors are fatal StageErrors.
class NatsConnection {
public:
    // The longest that any request waits, so that a stop is noticed.
    static constexpr std::int64_t request_milliseconds = 2000;

    NatsConnection(const NatsAccess& access, const std::stop_token& stop);

    natsConnection* core() const { return core_.get(); }
    jsCtx* jet_stream() const { return jet_stream_.get(); }
    bool is_up() const { return natsConnection_Status(core()) == NATS_CONN_STATUS_CONNECTED; }

    // Creates a stream, unless another process just has. `config_for` gets the number of copies: `replicas`,
    // or else three where the servers can keep that many.
    natsStatus add_stream(const std::function<jsStreamConfig(std::int64_t)>& config_for,
                          jsErrCode& code) const;
    // Calls JetStream's API through insist(). Unlike the library's structs, the answer has every field.
    Json ask(const std::string& action, const std::string& subject, const std::string& request,
             const std::stop_token& stop) const;

    // Repeats `attempt` through the outages and elections that `connect_within` allows for.
    void insist(const std::string& action, const std::stop_token& stop,
                const std::function<natsStatus(jsErrCode&)>& attempt) const;
    // Throws unless waiting may mend what went wrong.
    void check_passing(const std::string& action, natsStatus status, jsErrCode code) const;
    // Throws if the connection is closed for good, or the server has denied it a subject. The server tells of
    // that apart from the request, which just times out.
    void check_usable(const std::string& action) const;
    [[noreturn]] void fail(const std::string& action, const std::string& why) const;

private:
    int known_servers() const;

    const NatsAccess& access_;
    std::string name_;  // Without credentials.
    Handle<natsConnection, natsConnection_Destroy> core_;
    Handle<jsCtx, jsCtx_Destroy> jet_stream_;
};

// Whether an outage or an election may be the cause.
bool is_passing(natsStatus status, jsErrCode code);
// Why this thread's latest call of the library gave this status.
std::string reason_for(natsStatus status);
// A member of one of the server's JSON objects, or 0 if it is absent.
std::int64_t number_in(const Json& object, std::string_view name);
// Says whether the whole time has passed.
bool sleep_unless(const std::stop_token& stop, Duration time);

}  // namespace weirline::stages
