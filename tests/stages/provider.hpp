// What the tests of paged, paid and guarded services share.

#pragma once

#include "state/outcomes.hpp"
#include "support/http_server.hpp"

#include <csignal>

namespace weirline::testing::runs {

inline void answer(Exchange& exchange, const std::string& json, const std::string& headers = "") {
    exchange.respond(200, json, "Content-Type: application/json\r\n" + headers);
}

// The value in a query or a form, still encoded.
inline std::string parameter(const std::string& text, const std::string& name) {
    std::string fields = "&" + text + "&";
    std::ranges::replace(fields, '?', '&');
    const std::size_t found = fields.find("&" + name + "=");
    if (found == std::string::npos) return "";
    const std::size_t start = found + name.size() + 2;
    return fields.substr(start, fields.find('&', start) - start);
}

inline std::size_t number_or(const std::string& text, std::size_t otherwise) {
    return text.empty() ? otherwise : std::stoul(text);
}

// A JSON list of the entries from `first` up to `end`. In `entry`, {0} stands for the number.
inline std::string entries(std::size_t first, std::size_t end,
                           const std::string& entry = R"({{"id": {0}}})") {
    std::string list = "[";
    for (std::size_t id = first; id < end; ++id)
        list += (id > first ? "," : "") + fmt::format(fmt::runtime(entry), id);
    return list + "]";
}

inline std::string replaced(std::string text, std::string_view old, std::string_view with) {
    for (std::size_t at = text.find(old); at != std::string::npos; at = text.find(old, at + with.size()))
        text.replace(at, old.size(), with);
    return text;
}

inline void kill(Process& process) {
    process.signal(SIGKILL);
    process.wait();
}

// An OAuth 2 server's memory. Only the latest token works, and each refresh token works once.
class Tokens {
public:
    // `fields` are more members of the answer, each with its comma.
    void grant(Exchange& exchange, const std::string& fields = "") {
        const std::lock_guard lock(mutex_);
        const std::string refresh = parameter(exchange.request.body, "refresh_token");
        if (!refresh.empty() && refresh != "refresh-" + std::to_string(granted_))
            return exchange.respond(400, R"({"error": "invalid_grant"})");
        uses_ = 0;
        answer(exchange, fmt::format(R"({{{1}"access_token": "access-{0}", "refresh_token": "refresh-{0}"}})",
                                     ++granted_, fields));
    }
    bool accepts(const Exchange& exchange, std::size_t most_uses = SIZE_MAX) {
        const std::lock_guard lock(mutex_);
        return exchange.request.header("authorization") == "Bearer access-" + std::to_string(granted_) &&
               uses_++ < most_uses;
    }
    std::size_t granted() const { return granted_; }

private:
    std::mutex mutex_;
    std::atomic<std::size_t> granted_ = 0;
    std::size_t uses_ = 0;
};

}  // namespace weirline::testing::runs
