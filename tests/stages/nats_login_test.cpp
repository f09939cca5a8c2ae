#include "support/nats_server.hpp"

#include <catch2/catch.hpp>

using namespace weirline::testing;
using Catch::Contains;

namespace {

// An Ed25519 key in NATS's notation, and the tokens that it signs.
class NatsKey {
public:
    // `role` is the letter that its public name starts with: O, A or U.
    explicit NatsKey(char role) {
        home_.shell("openssl genpkey -algorithm ed25519 -out key.pem");
        const auto raw = [this](const std::string& flags) {
            return home_.shell("openssl pkey -in key.pem -outform DER " + flags + " | tail -c 32").out;
        };
        const unsigned letter = role - 'A';
        name = spelled(std::string{static_cast<char>(letter << 3U)} + raw("-pubout"));
        seed = spelled(std::string{static_cast<char>(unsigned{'S' - 'A'} << 3U | letter >> 2U),
                                   static_cast<char>(letter << 6U)} +
                       raw(""));
    }

    std::string vouch_for(const NatsKey& subject, const std::string& claims) const {
        const std::string body = fmt::format(R"({{"iss":"{}","sub":"{}","iat":1,"nats":{{"version":2,{}}}}})",
                                             name, subject.name, claims);
        const std::string text =
            encoded(R"({"typ":"JWT","alg":"ed25519-nkey"})", "base64url") + "." + encoded(body, "base64url");
        home_.write("text", text);
        return text + "." +
               encoded(home_.shell("openssl pkeyutl -sign -rawin -inkey key.pem -in text").out, "base64url");
    }

    std::string name;
    std::string seed;

private:
    std::string encoded(const std::string& bytes, const std::string& base) const {
        home_.write("bytes", bytes);
        return home_.shell("basenc -w0 --" + base + " bytes | tr -d =").out;
    }
    // With a CRC-16 at the end.
    std::string spelled(const std::string& bytes) const {
        unsigned sum = 0;
        for (const unsigned char byte : bytes) {
            sum ^= unsigned{byte} << 8U;
            for (int bit = 0; bit < 8; ++bit) sum = sum << 1U ^ ((sum & 0x8000U) != 0 ? 0x1021U : 0U);
        }
        return encoded(bytes + static_cast<char>(sum) + static_cast<char>(sum >> 8U), "base32");
    }

    const Workspace home_;
};

Finished publish_one(const Workspace& here, const std::string& options) {
    return here.run("stages: [read: {records: [1]}, nats_write: " + options + "]");
}

std::size_t refusals(const NatsServer& server) {
    const std::string log = server.home.read("log");
    const std::string_view mark = "authentication error";
    std::size_t count = 0;
    for (std::size_t at = log.find(mark); at != std::string::npos; at = log.find(mark, at + 1)) ++count;
    return count;
}

}  // namespace

TEST_CASE("NATS is reached with TLS and a password, and a refusal names its cause but no secret") {
    NatsServer server(std::nullopt);
    server.home.shell(
        "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 2 -subj /CN=test "
        "-addext subjectAltName=IP:127.0.0.1 -keyout key.pem -out cert.pem");
    server.start(
        "tls: {cert_file: cert.pem, key_file: key.pem, ca_file: cert.pem, verify: true, timeout: 30}\n"
        "authorization: {user: worker, password: open-sesame, timeout: 30}");
    const std::string own =
        fmt::format("cert_file: {0}/cert.pem, key_file: {0}/key.pem, user: worker, password: '${{WORD}}'",
                    server.home.folder().string());
    const std::string trusting = own + ", ca_file: " + (server.home.folder() / "cert.pem").string();
    Workspace here;
    here.environment = {"WORD=wrong-word"};
    CHECK_THAT(publish_one(here, server.queue(trusting)).err,
               Contains("uthorization") && !Contains("wrong-word"));
    here.environment = {"WORD=open-sesame"};
    CHECK(publish_one(here, server.queue(trusting)).exit_code == 0);
    CHECK_THAT(publish_one(here, server.queue(own)).err, Contains("SSL") && !Contains("open-sesame"));
    std::string by_another_name = server.queue(trusting);
    by_another_name.replace(by_another_name.find("127.0.0.1"), 9, "localhost");
    CHECK_THAT(publish_one(here, by_another_name).err, Contains("mismatch"));
    server.kill();
    CHECK_THAT(publish_one(here, server.queue(trusting + ", connect_within: 100ms")).err,
               Contains("cannot connect"));
}

TEST_CASE("one tls:// among the servers turns TLS on") {
    const NatsServer server;
    const std::string urls = server.url() + ",tls" + server.url().substr(4);
    CHECK_THAT(publish_one(Workspace(), "{url: '" + urls + "', stream: q}").err, Contains("cannot connect"));
}

TEST_CASE("NATS is reached with a token, which no message shows") {
    const NatsServer server("authorization: {token: open-sesame, timeout: 30}");
    Workspace here;
    here.environment = {"WORD=wrong-word"};
    CHECK_THAT(publish_one(here, server.queue("token: '${WORD}'")).err,
               Contains("uthorization") && !Contains("wrong-word"));
    CHECK(publish_one(here, server.queue("token: open-sesame")).exit_code == 0);
    CHECK(eventually([&] { return refusals(server) == 1; }));
    CHECK(server.fact("q", "state.messages") == "1");
}

TEST_CASE("NATS is reached with a .creds file") {
    const NatsKey owner('O');
    const NatsKey system('A');
    const NatsKey account('A');
    const NatsKey user('U');
    const std::string no_limits = R"("subs":-1,"data":-1,"payload":-1)";
    const NatsServer server(fmt::format(
        "authorization: {{timeout: 30}}\n"
        "operator: '{0}'\nsystem_account: {1}\nresolver: MEMORY\nresolver_preload: {{{1}: '{2}', {3}: "
        "'{4}'}}",
        owner.vouch_for(owner, R"("type":"operator")"), system.name,
        owner.vouch_for(system, R"("type":"account")"), account.name,
        owner.vouch_for(account, R"("type":"account","limits":{"conn":-1,"disk_storage":-1,"streams":-1,)" +
                                     no_limits + "}")));
    const Workspace here;
    const std::string token = account.vouch_for(user, R"("type":"user",)" + no_limits);
    const auto log_in = [&](const std::string& seed) {
        here.write("user.creds",
                   fmt::format("-----BEGIN NATS USER JWT-----\n{}\n------END NATS USER JWT------\n\n"
                               "-----BEGIN USER NKEY SEED-----\n{}\n------END USER NKEY SEED------\n",
                               token, seed));
        return publish_one(here, server.queue("credentials: user.creds"));
    };
    CHECK_THAT(publish_one(here, server.queue("credentials: user.creds")).err, Contains("user.creds"));
    const Finished accepted = log_in(user.seed);
    INFO(accepted.err);
    CHECK(accepted.exit_code == 0);
    const NatsKey stranger('U');
    const std::size_t refused_before = refusals(server);
    CHECK_THAT(log_in(stranger.seed).err, Contains("uthorization") && !Contains(stranger.seed));
    // libnats loses one signature in 256, so a single refusal proves nothing.
    CHECK(eventually([&] { return refusals(server) == refused_before + 4; }));
}

TEST_CASE("a subject that the server denies fails the run, and is named") {
    const auto [denied, stages] = GENERATE(table<std::string, std::string>({
        {"weirline.r", "[read: {records: [1]}, nats_write: {url: '${URL}', stream: r}]"},
        {"$JS.API.CONSUMER.MSG.NEXT.q.weirline",
         "[nats_read: {url: '${URL}', stream: q}, write: {path: '-'}]"},
        {"$KV.weirline-rates.",
         "[read: {records: [1]}, {transform: {set: {n: 1}}, limit: api}, write: {path: '-'}]\n"
         "limits: {api: {rate: 1/s, shared: '${URL}'}}"},
    }));
    const NatsServer server(
        "no_auth_user: a\nauthorization: {users: [{user: a, password: a, permissions: {publish: {deny: ['" +
        denied + (denied.ends_with('.') ? ">" : "") + "']}}}]}");
    Workspace here;
    here.environment = {"URL=" + server.url()};
    REQUIRE(publish_one(here, server.queue()).exit_code == 0);
    const Finished run = here.run("stages: " + stages);
    CHECK(run.exit_code == 1);
    CHECK_THAT(run.err, Contains("Permissions Violation") && Contains(denied));
}
