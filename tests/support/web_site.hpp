#pragma once

#include "support/http_server.hpp"
#include "support/workspace.hpp"

#include <fmt/format.h>

namespace weirline::testing {

// A loopback site with links, which a test changes between runs. It answers conditional requests, and 404 for
// a path that was never set.
class WebSite {
public:
    struct Page {
        int status = 200;
        std::string body{};
        std::string headers = "Content-Type: text/html\r\n";
    };

    static Page page(const std::string& text, const Strings& links = {}, const std::string& head = "") {
        std::string html = "<!doctype html><head>" + head + "</head><p>" + text + "</p>";
        for (const std::string& link : links) html += "<a href=\"" + link + "\"></a>";
        return {.body = html};
    }
    static Page redirect(const std::string& location) { return {301, "", "Location: " + location + "\r\n"}; }
    static Page plain(const std::string& body, const std::string& type = "text/plain") {
        return {200, body, "Content-Type: " + type + "\r\n"};
    }

    void set(const std::string& path, Page page) {
        const std::lock_guard lock(mutex_);
        pages_[path] = std::move(page);
    }
    // Each page's text is its path.
    void link(const std::map<std::string, Strings>& links) {
        for (const auto& [path, targets] : links) set(path, page(path, targets));
    }
    void replace(std::map<std::string, Page> pages) {
        const std::lock_guard lock(mutex_);
        pages_ = std::move(pages);
    }
    // It sees each request first, and returns true if it has answered.
    void intercept(std::function<bool(Exchange&)> handler) {
        const std::lock_guard lock(mutex_);
        intercept_ = std::move(handler);
    }

    std::string url(const std::string& path = "/") const { return server_.url(path); }
    const HttpServer& server() const { return server_; }
    std::size_t asked(const std::string& path) const {
        return std::ranges::count(server_.requests(), path, &HttpRequest::target);
    }
    std::size_t bodies_sent() const { return bodies_sent_; }

    std::atomic<bool> has_validators{true};

private:
    void answer(Exchange& exchange) {
        std::unique_lock lock(mutex_);
        const auto found = pages_.find(exchange.request.target);
        const Page own = found == pages_.end() ? Page{404} : found->second;
        const auto first = intercept_;
        lock.unlock();
        if (first && first(exchange)) return;
        const std::string tag = fmt::format("\"{}\"", std::hash<std::string>()(own.body + own.headers));
        if (own.status == 200 && has_validators && exchange.request.header("if-none-match") == tag)
            return exchange.respond(304, "", "");
        bodies_sent_ += own.status == 200 ? 1 : 0;
        exchange.respond(own.status, own.body, own.headers + (has_validators ? "ETag: " + tag + "\r\n" : ""));
    }

    std::mutex mutex_;
    std::map<std::string, Page> pages_;
    std::function<bool(Exchange&)> intercept_;
    std::atomic<std::size_t> bodies_sent_{0};
    const HttpServer server_{[this](Exchange& exchange) { answer(exchange); }};
};

}  // namespace weirline::testing
