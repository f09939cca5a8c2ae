#pragma once

#include "crawl/url_status.hpp"
#include "crawl/visit.hpp"

#include <weirline/database.hpp>

namespace weirline::stages {

// The URLs that one run has come across, and a queue of them for each host. It is a temporary database, which
// takes a fixed amount of memory and the rest on disk.
class UrlTable {
public:
    struct Row {
        Link link;
        UrlStatus status = UrlStatus::queued;
        std::string target{};  // The URL that a redirect or a duplicate stands for.
    };

    UrlTable();

    std::optional<Row> find(UrlRole role, const std::string& url);
    void put(const Row& row);
    void set_status(const Link& link, UrlStatus status, const std::string& target = "");
    // In the order of their URLs. `visit` may change the row.
    void each_with(UrlStatus status, const std::function<void(const Row&)>& visit);
    void count_by_status(const std::function<void(UrlStatus, std::uint64_t)>& visit);
    std::vector<Row> first_with(UrlStatus status, std::size_t count);

    // A queue is ordered by depth and then by URL, so that a crawl takes the same way each time.
    void enqueue(std::int64_t host, const Link& link);
    void dequeue(std::int64_t host, const Link& link);
    // Only the role, the URL and the depth are set.
    std::optional<Link> front(std::int64_t host);

private:
    Database database_{""};
};

}  // namespace weirline::stages
