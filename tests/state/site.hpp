// A loopback site whose pages a test changes between runs.

#pragma once

#include "support/http_server.hpp"
#include "support/workspace.hpp"

#include <condition_variable>
#include <set>

namespace weirline::testing::runs {

// A page that was never set answers with its own name.
class Site {
public:
    Site() = default;
    Site(const Site&) = delete;
    ~Site() { release(); }

    std::string url(const std::string& page = "") const { return server_.url("/" + page); }
    // A stage that asks once for the page that a field names.
    std::string fetch(const std::string& field) const {
        return "{fetch: {url: '" + url("{{" + field + "}}") + "'}, retry: 1}";
    }

    void serve(const std::string& page, std::string body, std::string type = "text/plain") {
        const std::lock_guard lock(mutex_);
        pages_[page] = {200, std::move(body), std::move(type)};
    }
    void fail(const std::string& page, int status) {
        const std::lock_guard lock(mutex_);
        pages_[page] = {status, "", "text/plain"};
    }
    void mend(const std::string& page) { serve(page, page); }

    // Requests for the page get no answer until release().
    void hold(const std::string& page) {
        const std::lock_guard lock(mutex_);
        held_.insert(page);
    }
    void release() {
        const std::lock_guard lock(mutex_);
        held_.clear();
        released_.notify_all();
    }

    std::size_t asked() const { return server_.request_count(); }
    std::size_t asked(const std::string& page) const {
        return std::ranges::count(server_.requests(), "/" + page, &HttpRequest::target);
    }

private:
    struct Page {
        int status;
        std::string body;
        std::string type;
    };

    void answer(Exchange& exchange) {
        const std::string name = exchange.request.target.substr(1);
        std::unique_lock lock(mutex_);
        released_.wait(lock, [&] { return !held_.contains(name); });
        const Page page = pages_.contains(name) ? pages_.at(name) : Page{200, name, "text/plain"};
        lock.unlock();
        exchange.respond(page.status, page.body, "Content-Type: " + page.type + "\r\n");
    }

    std::mutex mutex_;
    std::condition_variable released_;
    std::map<std::string, Page> pages_;
    std::set<std::string> held_;
    const HttpServer server_{[this](Exchange& exchange) { answer(exchange); }};
};

}  // namespace weirline::testing::runs
