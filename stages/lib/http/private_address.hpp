#pragma once

#include <string_view>

namespace weirline::stages {

// Whether a host is a loopback, private or link-local address, or a name for this machine.
// It looks nothing up, so any other name counts as public. An IPv6 address may be in brackets.
bool is_private_host(std::string_view host);

}  // namespace weirline::stages
