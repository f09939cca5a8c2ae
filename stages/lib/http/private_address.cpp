#include "lib/http/private_address.hpp"

#include <arpa/inet.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>
#include <string>

namespace weirline::stages {
namespace {

bool is_private_ipv4(std::span<const std::uint8_t, 4> bytes) {
    const unsigned second = bytes[1];
    switch (bytes[0]) {
        case 0:  // Linux takes 0.0.0.0 for this machine.
        case 10:
        case 127: return true;
        case 100: return second >= 64 && second < 128;  // A carrier's or a VPN's shared space.
        case 169: return second == 254;
        case 172: return second >= 16 && second < 32;
        case 192: return second == 168;
        default: return false;
    }
}

bool is_private_ipv6(std::span<const std::uint8_t, 16> bytes) {
    using Prefix = std::array<std::uint8_t, 12>;
    // These carry an IPv4 address: compatible (which covers :: and ::1), mapped, and NAT64.
    for (const Prefix& prefix :
         {Prefix{}, Prefix{0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xFF, 0xFF}, Prefix{0, 0x64, 0xFF, 0x9B}}) {
        if (std::ranges::equal(bytes.first<12>(), prefix)) return is_private_ipv4(bytes.last<4>());
    }
    const bool is_unique_local = (bytes[0] & 0xFEU) == 0xFC;
    const bool is_link_or_site_local = bytes[0] == 0xFE && bytes[1] >= 0x80;
    return is_unique_local || is_link_or_site_local;
}

}  // namespace

bool is_private_host(std::string_view host) {
    if (host.ends_with('.')) host.remove_suffix(1);
    if (host == "localhost" || host.ends_with(".localhost")) return true;
    if (host.starts_with('[')) host.remove_prefix(1);
    const std::string address(host.substr(0, host.find_first_of("%]")));
    std::array<std::uint8_t, 16> bytes{};
    if (::inet_pton(AF_INET, address.c_str(), bytes.data()) == 1)
        return is_private_ipv4(std::span(bytes).first<4>());
    return ::inet_pton(AF_INET6, address.c_str(), bytes.data()) == 1 && is_private_ipv6(bytes);
}

}  // namespace weirline::stages
