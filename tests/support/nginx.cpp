#include "support/nginx.hpp"

#include <fmt/format.h>

#include <csignal>

namespace weirline::testing {

Nginx::Nginx(const Setup& setup)
    : base_(fmt::format("{}://127.0.0.1:{}", setup.tls ? "https" : "http", port_.number())) {
    if (setup.tls) {
        home_.shell(
            "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 2 -subj "
            "/CN=test "
            "-addext subjectAltName=IP:127.0.0.1 -keyout key.pem -out cert.pem");
    }
    home_.write(
        "nginx.conf",
        fmt::format(R"(
        daemon off; master_process off; pid nginx.pid; error_log stderr crit;
        events {{ worker_connections 1000; }}
        http {{
            access_log off; types {{ text/html html; text/plain txt; }}
            client_body_temp_path tmp; proxy_temp_path tmp; fastcgi_temp_path tmp;
            uwsgi_temp_path tmp; scgi_temp_path tmp;
            {}
            server {{ listen 127.0.0.1:{} {}; {} }}
        }})",
                    setup.http, port_.number(),
                    setup.tls ? "ssl http2; ssl_certificate cert.pem; ssl_certificate_key key.pem" : "",
                    setup.server));
    process_.emplace(Strings{WEIRLINE_SOURCE "/scripts/tool", "nginx", "-p", home_.folder(), "-c",
                             "nginx.conf", "-e", "stderr"},
                     home_.folder());
    if (!eventually([this] { return port_.is_served(); })) {
        process_->signal(SIGKILL);
        throw std::runtime_error("nginx did not start: " + process_->wait().err);
    }
}

}  // namespace weirline::testing
