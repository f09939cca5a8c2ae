#include "lib/http/auth.hpp"

#include "lib/http/http_setup.hpp"
#include "lib/process/subprocess.hpp"

#include <weirline/digest.hpp>
#include <weirline/suggest.hpp>

#include <filesystem>

namespace weirline::stages {
namespace {

using TokenSources = std::map<std::string, std::shared_ptr<TokenSource>>;

void check_entry(const Config& config, const AuthOptions& options) {
    if (options.command.empty() == options.token_url.empty())
        throw ConfigError(config, R"(give "token_url" or "command" for )" + in_quotes(config.key));
    if (!is_http_token(options.header)) reject(*config.find("header"), "a header's name");
    if (!options.command.empty()) {
        for (const char* key : {"client_id", "client_secret", "refresh_token", "scope", "params", "store"}) {
            if (const Config* given = config.find(key))
                throw ConfigError(*given, in_quotes(key) + R"( needs "token_url")");
        }
        if (!find_program(options.command.front()))
            throw ConfigError(*config.find("command"),
                              "cannot find the program " + in_quotes(options.command.front()));
        return;
    }
    try {
        Url::parse(options.token_url);
    } catch (const StageError& error) {
        throw ConfigError(*config.find("token_url"), error.what());
    }
    if (options.refresh_token.empty() && config.find("refresh_token") != nullptr)
        throw ConfigError(*config.find("refresh_token"), R"("refresh_token" is empty)");
    if (options.refresh_token.empty() && (options.client_id.empty() || options.client_secret.empty()))
        throw ConfigError(config, in_quotes(config.key) +
                                      R"( needs "client_id" and "client_secret", or a "refresh_token")");
}

// Named after the token in the file, so that a new one there takes the place of all that came of the old.
// Shards have a state each, and must share it.
std::string store_path(const AuthOptions& options, const PipelineFacts& facts) {
    std::string folder = facts.name + ".auth";
    std::ranges::replace(folder, '/', '-');
    if (!facts.state_folder.empty() && !facts.is_shard) folder = facts.state_folder;
    return std::filesystem::path(options.store.empty() ? folder : options.store) /
           ("auth-" + to_hex(digest_of({options.client_id, options.refresh_token})));
}

std::shared_ptr<TokenSource> read_entry(const Config& config, PipelineFacts& facts) {
    AuthOptions options;
    OptionSet<AuthOptions>()
        .option("token_url", &AuthOptions::token_url, "The token endpoint of OAuth 2.")
        .option("client_id", &AuthOptions::client_id, "The client's id.")
        .option("client_secret", &AuthOptions::client_secret, "The client's secret.")
        .option("refresh_token", &AuthOptions::refresh_token, "With it, the refresh grant is used.")
        .option("scope", &AuthOptions::scope, "One scope, or a list.")
        .option("params", &AuthOptions::params, "More fields for the request, such as `audience`.")
        .option("store", &AuthOptions::store, "The folder for a rotated refresh token.")
        .option("ca_file", &AuthOptions::ca_file, "The certificates to trust.")
        .option("command", &AuthOptions::command, "A program that prints a token, with its arguments.")
        .option("lasts", &AuthOptions::lasts, "How long a token is used at most.", at_least(1))
        .option("header", &AuthOptions::header, "Any but Authorization gets the bare token.")
        .read(config, options, "the auth " + in_quotes(config.key));
    facts.secrets.add("client_secret", options.client_secret);
    facts.secrets.add("refresh_token", options.refresh_token);
    check_entry(config, options);
    options.name = config.key;
    options.store = store_path(options, facts);
    return std::make_shared<TokenSource>(std::move(options), facts.secrets);
}

std::shared_ptr<void> read_auth(const Config& config, PipelineFacts& facts) {
    if (config.kind != Config::Kind::map && config.kind != Config::Kind::null)
        reject(config, "a map of names, such as {api: {token_url: …, client_id: …, client_secret: …}}");
    const auto sources = std::make_shared<TokenSources>();
    // Even a wrong entry has its name, so that the stages which use it are not blamed.
    facts.shared["auth"] = sources;
    ConfigProblems problems;
    for (const Config& entry : config.children) {
        std::shared_ptr<TokenSource>& source = (*sources)[entry.key];
        problems.attempt([&] { source = read_entry(entry, facts); });
    }
    problems.throw_if_any();
    return sources;
}

}  // namespace

void add_auth_key(Registry& registry) {
    if (std::ranges::count(registry.file_keys, "auth", &Registry::FileKey::name) == 0)
        registry.file_keys.push_back({"auth", "Named tokens, from OAuth 2 or from a command.", read_auth});
}

std::shared_ptr<TokenSource> token_source_for(const std::optional<std::string>& name, StageDraft& draft) {
    if (!name || name->empty() || name == "none") return nullptr;
    std::vector<std::string> names;
    if (const auto shared = draft.facts->shared.find("auth"); shared != draft.facts->shared.end()) {
        for (const auto& [known, source] : *static_cast<const TokenSources*>(shared->second.get())) {
            if (names.emplace_back(known) == name) return source;
        }
    }
    draft.problem("auth", R"("auth" has no entry named )" + in_quotes(*name) + did_you_mean(*name, names));
    return nullptr;
}

}  // namespace weirline::stages
