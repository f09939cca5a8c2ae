#include "lib/http/token_request.hpp"

#include "lib/common/base64.hpp"
#include "lib/http/http_loop.hpp"
#include "lib/http/http_setup.hpp"
#include "lib/process/subprocess.hpp"

#include <weirline/suggest.hpp>
#include <weirline/text.hpp>

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <condition_variable>
#include <filesystem>

namespace weirline::stages {
namespace {

constexpr Duration patience = std::chrono::seconds(30);
constexpr Bytes largest_answer = mebibytes(1);

[[noreturn]] void give_up_waiting() {
    throw StageError("auth", "no answer within " + to_string(patience), Severity::transient);
}

Response exchange(Request request, const HttpSettings& settings, const std::stop_token& stop) {
    std::mutex mutex;
    std::condition_variable_any has_ended;
    const auto transfer = std::make_shared<Transfer>(std::move(request), settings, largest_answer, Waker([&] {
                                                         const std::lock_guard lock(mutex);
                                                         has_ended.notify_all();
                                                     }));
    HttpLoop client(settings, 1);
    client.start(transfer);
    std::unique_lock lock(mutex);
    if (!has_ended.wait_for(lock, stop, patience, [&] { return transfer->state() == Transfer::State::done; }))
        give_up_waiting();
    if (const auto& error = transfer->error()) throw StageError(*error);
    return std::move(transfer->response());
}

std::string text_in(const Json& answer, std::string_view name) {
    const Json* value = answer.find(name);
    return value == nullptr ? "" : std::string(value->text());
}

Json json_in(const Response& response) try {
    return JsonParser().parse(response.body);
} catch (const StageError&) {
    return {};
}

GrantedToken token_in(const Json& answer) {
    GrantedToken token{text_in(answer, "access_token")};
    if (const auto lasts = parse_duration(text_in(answer, "expires_in") + "s"); lasts > Duration())
        token.lasts = lasts;
    return token;
}

[[noreturn]] void fail_with_answer(const Response& response, const Json& answer, const Secrets& secrets) {
    std::string message = "the server answered " + std::to_string(response.status);
    for (const char* name : {"error", "error_description"}) {
        if (const std::string text = text_in(answer, name); !text.empty())
            message += ": " + secrets.hide(text).substr(0, 300);
    }
    // A page from a proxy or a portal may pass.
    const bool is_refusal = answer.find("error") != nullptr || response.status >= 400;
    throw StageError("auth", repair_utf8(message) + (is_refusal ? "" : " without an access_token"),
                     is_refusal ? Severity::permanent : Severity::transient);
}

FileDescriptor open_private(const std::string& path, int flags) {
    FileDescriptor file(::open(path.c_str(), flags | O_WRONLY | O_CREAT | O_CLOEXEC, 0600));
    if (!file) fail_to("write", path);
    return file;
}

}  // namespace

GrantedToken TokenRequester::request(const std::stop_token& stop) {
    GrantedToken token = !options_.command.empty() ? run_command(stop)
                         : !options_.refresh_token.empty()
                             ? refresh()
                             : token_in(ask_server({{"grant_type", "client_credentials"}}, stop));
    secrets_.learn(options_.name + " token", token.value);
    if (token.value.empty() || !fits_in_header(token.value))
        throw StageError("auth", token.value.empty() ? "the token is empty"
                                                     : "the token has several lines, or a control character");
    return token;
}

GrantedToken TokenRequester::run_command(const std::stop_token& stop) const {
    Subprocess child(
        {find_program(options_.command.front()).value_or(options_.command.front()), options_.command});
    child.close_input();
    const TimePoint deadline = std::chrono::steady_clock::now() + patience;
    std::string output;
    for (auto event = Subprocess::Event::progress; event != Subprocess::Event::ended;) {
        event = child.receive(output, stop, deadline);
        if (event == Subprocess::Event::late || event == Subprocess::Event::stopped) give_up_waiting();
        if (output.size() > largest_answer.count)
            throw StageError("auth", "the program prints more than " + to_string(largest_answer));
    }
    if (child.status().code == 0) return {std::string(trim(output))};
    const std::string words = last_words(child.error_tail());
    throw StageError("auth",
                     in_quotes(options_.command.front()) + " " + describe(child.status()) +
                         (words.empty() ? "" : ": " + words),
                     Severity::transient);
}

// The server may void a refresh token as it answers. So nothing cuts this short, the next one is on disk
// before the answer is used, and a lock keeps other processes from using the same one.
GrantedToken TokenRequester::refresh() {
    const std::string& path = options_.store;
    make_folders_for(path);
    const FileDescriptor lock = open_private(path + ".lock", 0);
    while (::flock(lock.get(), LOCK_EX) != 0) {
        if (errno != EINTR) fail_to("lock", path);
    }
    const std::string used =
        std::filesystem::exists(path) ? std::string(trim(read_whole_file(path))) : options_.refresh_token;
    secrets_.learn("refresh_token", used);
    const Json answer = ask_server({{"grant_type", "refresh_token"}, {"refresh_token", used}}, {});
    if (const std::string next = text_in(answer, "refresh_token"); !next.empty() && next != used) {
        secrets_.learn("refresh_token", next);
        const FileDescriptor file = open_private(path + ".new", O_TRUNC);
        write_all(file, next + '\n', path);
        if (::fdatasync(file.get()) != 0 || ::rename((path + ".new").c_str(), path.c_str()) != 0)
            fail_to("write", path);
        sync_folder_of(path);
    }
    return token_in(answer);
}

Json TokenRequester::ask_server(const Named<std::string>& grant, const std::stop_token& stop) {
    HttpSettings settings{
        .accept = {{200, 299}, {400, 401}}, .max_size = largest_answer, .ca_file = options_.ca_file};
    default_ca_file(settings);
    const auto ask = [&](Proof proof) {
        Request request{.url = Url::parse(options_.token_url),
                        .method = "POST",
                        .headers = {{"Accept", "application/json"}, {"Accept-Encoding", "identity"}},
                        .body = "",
                        .content_type = "application/x-www-form-urlencoded",
                        .idempotent = false,
                        .body_holds_secret = true};
        const auto add = [&](const std::string& name, const std::string& value) {
            if (!value.empty())
                *request.body +=
                    (request.body->empty() ? "" : "&") + percent_encode(name) + "=" + percent_encode(value);
        };
        for (const Named<std::string>* fields : {&grant, &options_.params}) {
            for (const auto& [name, value] : *fields) add(name, value);
        }
        std::string scope;
        for (const std::string& one : options_.scope) scope += (scope.empty() ? "" : " ") + one;
        add("scope", scope);
        if (proof != Proof::form) {
            const std::string pair =
                proof == Proof::header
                    ? percent_encode(options_.client_id) + ":" + percent_encode(options_.client_secret)
                    : options_.client_id + ":" + options_.client_secret;
            request.headers.emplace_back("Authorization", "Basic " + encode_base64(pair));
        } else {
            add("client_id", options_.client_id);
            add("client_secret", options_.client_secret);
        }
        return exchange(std::move(request), settings, stop);
    };

    const std::string both = options_.client_id + options_.client_secret;
    Response response;
    Json answer;
    for (const Proof proof : {Proof::header, Proof::raw_header, Proof::form}) {
        const bool is_of_use =
            proof == Proof::form ||
            (!options_.client_secret.empty() && (proof == Proof::header || percent_encode(both) != both));
        if (proof_ ? proof != proof_ : !is_of_use) continue;
        answer = json_in(response = ask(proof));
        if (answer.find("access_token") != nullptr) {
            proof_ = proof;
            return answer;
        }
        if (text_in(answer, "error") == "invalid_grant") break;
    }
    fail_with_answer(response, answer, secrets_);
}

}  // namespace weirline::stages
