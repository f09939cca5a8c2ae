#pragma once

// The options that say which server to use, and as whom.

#include <weirline/stage_kind.hpp>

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

    // An entry of `url` may be a list with commas.
    std::vector<std::string> servers() const;
    // Empty if nothing is wrong.
    std::string problem() const;
};

struct StreamAccess : NatsAccess {
    // Reports what cannot work.
    void check(StageDraft& draft) const;

    std::string stream;
};

// Null for an option that is absent or empty, as the library takes it.
const char* text_of(const std::optional<std::string>& option);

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

}  // namespace weirline::stages
