#include "lib/http/host_rules.hpp"

#include "lib/http/private_address.hpp"

#include <weirline/text.hpp>

#include <netdb.h>
#include <sys/socket.h>

#include <array>

namespace weirline::stages {
namespace {

// These say what the client is and wants, and never who it is. Any other may be a credential.
bool is_harmless(std::string_view header) {
    constexpr std::array<std::string_view, 14> names{
        "accept",        "accept-charset",   "accept-encoding",  "accept-language",
        "cache-control", "content-encoding", "content-language", "if-modified-since",
        "if-none-match", "if-range",         "pragma",           "prefer",
        "range",         "user-agent"};
    return std::ranges::count(names, ascii_lower(header)) > 0;
}

}  // namespace

void move_request(Request& request, Url next, const HttpSettings& settings) {
    if (!next.has_origin_of(request.url)) {
        if (request.body && request.body_holds_secret && settings.hosts.empty()) {
            throw StageError("host", "it leads to " + next.site() +
                                         R"(, and the body holds a secret; list who may get it in "hosts")");
        }
        request.has_left_origin = true;
        std::erase_if(request.headers, [&](const auto& header) {
            return !is_harmless(header.first) ||
                   std::ranges::count(settings.secret_headers, header.first) > 0;
        });
    }
    request.url = std::move(next);
}

AddressGuard::AddressGuard(const Request& request, const HttpSettings& settings)
    : host_(request.url.host()),
      port_(request.url.port()),
      is_active_(request.is_from_public_address && !request.url.is_named_in(settings.hosts)),
      has_met_public_address_(request.is_from_public_address) {}

// Another port means a proxy. It does the look-up, so only the URL's own host can be judged.
bool AddressGuard::is_private(std::string_view address, int port) const {
    return is_private_host(host_) || (port == port_ && is_private_host(address));
}

void AddressGuard::watch(CURL* easy) {
    const curl_opensocket_callback open = [](void* self, curlsocktype, curl_sockaddr* peer) noexcept {
        return static_cast<AddressGuard*>(self)->open_socket(*peer);
    };
    curl_easy_setopt(easy, CURLOPT_OPENSOCKETDATA, this);
    curl_easy_setopt(easy, CURLOPT_OPENSOCKETFUNCTION, is_active_ ? open : nullptr);
}

curl_socket_t AddressGuard::open_socket(const curl_sockaddr& peer) {
    std::array<char, NI_MAXHOST> address{};
    std::array<char, NI_MAXSERV> port{};
    if (::getnameinfo(&peer.addr, peer.addrlen, address.data(), address.size(), port.data(), port.size(),
                      NI_NUMERICHOST | NI_NUMERICSERV) != 0 ||
        is_private(address.data(), std::stoi(port.data()))) {
        has_refused_ = true;
        return CURL_SOCKET_BAD;
    }
    has_admitted_ = true;
    return ::socket(peer.family, peer.socktype | SOCK_CLOEXEC, peer.protocol);
}

bool AddressGuard::admits_connection(std::string_view address, int port) {
    if (!is_private(address, port)) {
        has_met_public_address_ = has_admitted_ = true;
    } else if (is_active_) {
        has_refused_ = true;
        has_admitted_ = false;
        return false;
    }
    return true;
}

std::optional<Error> AddressGuard::refusal() const {
    if (!has_refused_ || has_admitted_) return std::nullopt;
    return Error{
        "host", "a public address leads to " + host_ +
                    R"(, which is a loopback, private or link-local one; to allow that, name it in "hosts")"};
}

}  // namespace weirline::stages
