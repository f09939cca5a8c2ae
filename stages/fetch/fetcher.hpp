#pragma once

#include "fetch/pager.hpp"
#include "fetch/request_template.hpp"
#include "lib/http/http_call.hpp"

namespace weirline::stages {

struct FetchOptions : RequestTemplate, HttpSettings {
    std::optional<std::size_t> connections;
    std::vector<std::string> keep_headers;
    std::optional<Paging> pages;
};

// One slot of a fetch stage. Each call is one request: a record's only one, or one of its pages.
class Fetcher final : public Worker {
public:
    // What the slots of one run share.
    struct Shared {
        const FetchOptions& options;
        const Secrets& secrets;
        HttpClient& client;
        std::atomic<bool>& found_next_page;
        Bytes most_json;
    };

    explicit Fetcher(Shared shared)
        : shared_(shared), options_(shared.options), http_(shared.client, shared.options, shared.secrets) {}

    Step step(Call& call) override;
    void abandon() noexcept override;
    bool may_repeat() const noexcept override { return may_repeat_; }

private:
    void send(Request request, Call& call);
    void ask_for_page(Call& call);
    Step give_page(Record record, Response& response, Call& call);
    void add_response(Record& record, Response& response, Notes& notes) const;

    const Shared shared_;
    const FetchOptions& options_;
    HttpCall http_;
    bool may_repeat_ = true;

    std::optional<Pager> pager_;
    std::optional<Error> paging_error_;  // Given after the page that caused it.
    bool has_given_page_ = false;
    JsonParser json_;
};

}  // namespace weirline::stages
