#pragma once

#include "crawl/crawl_run.hpp"
#include "lib/http/http_call.hpp"

namespace weirline::stages {

// One slot of a crawl stage. It makes the request of a visit, and gives a record if the page is an item.
class Visitor final : public Worker {
public:
    Visitor(CrawlRun& run, HttpClient& client) : run_(run), http_(client, run.options, run.facts->secrets) {}

    Step step(Call& call) override;
    void abandon() noexcept override { http_.abandon(); }

private:
    Request request_for(const Visit& visit) const;
    // These return false if the call has to wait.
    bool receive(Visit& visit, Call& call);
    bool read(Visit& visit, Response& response, Call& call);
    void read_body(const Visit& visit, Answer& answer, const std::stop_token& stop) const;

    CrawlRun& run_;
    HttpCall http_;
    std::shared_ptr<Visit> visit_;
    Record page_;  // Has `http` and the body, once those have come.
};

}  // namespace weirline::stages
