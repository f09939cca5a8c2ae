#pragma once

// Getting one token, from an OAuth 2 server (RFC 6749) or from a program.

#include <weirline/config.hpp>
#include <weirline/secrets.hpp>

#include <stop_token>

namespace weirline::stages {

struct AuthOptions {
    std::string name;
    std::string token_url;
    std::string client_id;
    std::string client_secret;
    std::string refresh_token;
    std::vector<std::string> scope;
    Named<std::string> params;
    std::string store;  // Once it is complete, the file of the latest refresh token.
    std::optional<std::string> ca_file;
    std::vector<std::string> command;
    std::optional<Duration> lasts;
    std::string header = "Authorization";
};

struct GrantedToken {
    std::string value;
    std::optional<Duration> lasts{};
};

// For one thread at a time.
class TokenRequester {
public:
    TokenRequester(const AuthOptions& options, const Secrets& secrets)
        : options_(options), secrets_(secrets) {}

    // Blocks. Throws a StageError, which is transient if asking again may help.
    GrantedToken request(const std::stop_token& stop);

private:
    GrantedToken run_command(const std::stop_token& stop) const;
    GrantedToken refresh();
    Json ask_server(const Named<std::string>& grant, const std::stop_token& stop);

    const AuthOptions& options_;
    const Secrets& secrets_;
    // Where the client's secret goes. RFC 6749 wants it percent-encoded in the header, but many servers do
    // not decode it there, and others look only in the form.
    enum class Proof { header, raw_header, form };
    std::optional<Proof> proof_;  // The one that has worked.
};

}  // namespace weirline::stages
