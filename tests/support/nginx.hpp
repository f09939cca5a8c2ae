#pragma once

#include "support/http_server.hpp"
#include "support/workspace.hpp"

namespace weirline::testing {

// A real nginx on a free loopback port. With `tls` it speaks HTTP/2 under a certificate of its own.
class Nginx {
public:
    struct Setup {
        std::string server{};  // Directives for the server block.
        std::string http{};
        bool tls = false;
    };

    explicit Nginx(const Setup& setup);

    std::string url(const std::string& path = "") const { return base_ + path; }
    std::string certificate() const { return home_.folder() / "cert.pem"; }

private:
    Workspace home_;
    ReservedPort port_;
    std::string base_;
    std::optional<Process> process_;
};

}  // namespace weirline::testing
