#pragma once

// What becomes of a response before it is a record: its checks, its cost, and its place in the cache.

#include "fetch/pager.hpp"
#include "lib/cache/cache.hpp"
#include "lib/http/http_client.hpp"

namespace weirline::stages {

struct RequestBatching : BatchOptions {
    std::optional<FieldPath> answers;
    Named<FieldPath> match;  // A field of an answer, and the record's that it equals.
};

struct FetchOptions : RequestTemplate, HttpSettings {
    std::optional<std::string> auth;
    std::optional<std::size_t> connections;
    std::vector<std::string> keep_headers;
    std::optional<Paging> pages;
    std::optional<Config> expect;
    CacheOptions cache;
    std::optional<RequestBatching> batch;

    Formula expectation;  // Compiled from `expect`.
};

// What the slots of one run share.
struct FetchShared {
    const FetchOptions& options;
    const PipelineFacts& facts;
    HttpClient& client;
    Cache* cache;  // Null if there is none.
    std::atomic<bool>& found_next_page;
};

// One slot's reader of responses. Its errors are StageErrors.
class AnswerReader {
public:
    explicit AnswerReader(const FetchShared& shared) : shared_(shared), options_(shared.options) {}

    // Call it before the rest, for each response.
    void begin() { data_.reset(); }
    // The body as JSON, which is null if the body is empty.
    const Json& data(const Response& response);

    void settle_cost(const Record& record, const Response& response, Call& call);
    // The error is transient.
    void check(const Record& record, const Response& response);

    // Gives the record `http` and the body.
    void add_to(Record& record, Response& response, std::optional<std::size_t> page, Notes& notes) const;

    Digest cache_key(const Request& request, const Origin& origin) const;
    // Empty if it must not be kept.
    std::string cache_entry(const Response& response) const;
    // Empty if it is damaged, too old for the item, or has a status that is no longer accepted.
    std::optional<Response> from_cache(std::string entry, const Origin& origin);

private:
    Json::Object describe(const Response& response, bool has_all_headers) const;
    Record in_scope(const Record& record, const Response& response);

    const FetchShared shared_;
    const FetchOptions& options_;
    JsonParser parser_;
    std::optional<Result<Json>> data_;
};

}  // namespace weirline::stages
