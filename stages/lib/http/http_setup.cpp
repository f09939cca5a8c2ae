#include "lib/http/http_setup.hpp"

#include <weirline/error.hpp>
#include <weirline/output_file.hpp>
#include <weirline/suggest.hpp>

#include <fmt/format.h>
#include <sys/resource.h>
#include <unistd.h>

#include <cctype>

namespace weirline::stages {
namespace {

// Standard streams, inputs, outputs, and two for each name look-up.
constexpr std::size_t other_descriptors = 96;

}  // namespace

bool is_http_token(std::string_view text) {
    return !text.empty() && std::ranges::all_of(text, [](unsigned char letter) {
        return std::isalnum(letter) != 0 ||
               std::string_view("!#$%&'*+-.^_`|~").find(static_cast<char>(letter)) != std::string_view::npos;
    });
}

bool fits_in_header(std::string_view value) {
    return std::ranges::none_of(
        value, [](unsigned char letter) { return std::iscntrl(letter) != 0 && letter != '\t'; });
}

void check_headers(const Named<std::string>& headers, StageDraft& draft) {
    for (const auto& [name, value] : headers) {
        if (!is_http_token(name)) {
            draft.problem("headers", in_quotes(name) + " is not a header's name");
        } else if (!fits_in_header(value)) {
            draft.problem("headers",
                          "the header " + in_quotes(name) + " holds a line break or a control character");
        }
    }
}

std::vector<std::string> secret_headers_in(const Config& options) {
    std::vector<std::string> names;
    if (const Config* headers = options.find("headers")) {
        for (const Config& header : headers->children) {
            if (header.holds_secret()) names.push_back(header.key);
        }
    }
    return names;
}

void check_hosts(HttpSettings& settings, StageDraft& draft) {
    for (std::string& host : settings.hosts) {
        const std::optional<std::string> pattern = host_pattern(host);
        if (!pattern) draft.problem("hosts", in_quotes(host) + " is not a host's name, such as example.com");
        host = pattern.value_or(host);
    }
    if (draft.options.find("hosts") != nullptr && settings.hosts.empty())
        draft.problem("hosts", "an empty \"hosts\" allows no request");
}

void default_ca_file(HttpSettings& settings) {
    for (const char* variable : {"CURL_CA_BUNDLE", "SSL_CERT_FILE"}) {
        if (const char* path = std::getenv(variable); path != nullptr && *path != '\0' && !settings.ca_file)
            settings.ca_file = path;
    }
}

void check_ca_file(const HttpSettings& settings) {
    if (settings.ca_file && ::access(settings.ca_file->c_str(), R_OK) != 0)
        throw StageError("tls", describe_errno("read", *settings.ca_file));
}

std::size_t affordable_connections(std::size_t wanted, Notes& notes) {
    rlimit files{};
    // A new connection may be opened before an idle one to another host is closed.
    if (::getrlimit(RLIMIT_NOFILE, &files) != 0 || wanted + other_descriptors <= files.rlim_cur)
        return wanted;
    if (wanted < no_bound) {
        throw StageError("io", fmt::format("{} connections need more open files than the limit of {}; "
                                           "lower \"concurrency\", or raise `ulimit -n`",
                                           wanted, files.rlim_cur));
    }
    notes.warn(fmt::format("calls beyond the limit of {} open files will fail", files.rlim_cur));
    return files.rlim_cur / 2;
}

}  // namespace weirline::stages
