// A library to preload into the runner, so that a loopback server can play a public one.
//
// "public.test" resolves to an address that is reserved for documentation, and a connection to that address
// is made to loopback instead. "inside.test" resolves to loopback. No other name resolves, and no other
// address can be reached, so nothing leaves the machine.

#include <arpa/inet.h>
#include <dlfcn.h>
#include <netdb.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <string_view>

namespace {

constexpr const char* public_address = "203.0.113.7";
constexpr const char* loopback = "127.0.0.1";

std::array<std::atomic<bool>, 1024> plays_public;  // By socket.

template <class Function>
Function* next_of(Function* /*ours*/, const char* name) {
    return reinterpret_cast<Function*>(::dlsym(RTLD_NEXT, name));
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
extern "C" {

int getaddrinfo(const char* host, const char* service, const addrinfo* hints, addrinfo** found) {
    const std::string_view name = host == nullptr ? "" : host;
    if (name != "public.test" && name != "inside.test" && name != loopback) return EAI_NONAME;
    return next_of(getaddrinfo, "getaddrinfo")(name == "public.test" ? public_address : loopback, service,
                                               hints, found);
}

int connect(int socket, const sockaddr* address, socklen_t /*size*/) {
    errno = ENETUNREACH;
    if (address->sa_family != AF_INET) return -1;
    sockaddr_in peer = *reinterpret_cast<const sockaddr_in*>(address);
    plays_public.at(socket) = peer.sin_addr.s_addr == ::inet_addr(public_address);
    if (plays_public.at(socket)) peer.sin_addr.s_addr = ::inet_addr(loopback);
    if (peer.sin_addr.s_addr != ::inet_addr(loopback)) return -1;
    return next_of(connect, "connect")(socket, reinterpret_cast<const sockaddr*>(&peer), sizeof peer);
}

int getpeername(int socket, sockaddr* address, socklen_t* size) noexcept {
    const int result = next_of(getpeername, "getpeername")(socket, address, size);
    if (result == 0 && address->sa_family == AF_INET && plays_public.at(socket))
        reinterpret_cast<sockaddr_in*>(address)->sin_addr.s_addr = ::inet_addr(public_address);
    return result;
}
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
