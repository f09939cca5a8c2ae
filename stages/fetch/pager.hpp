#pragma once

#include "lib/http/http.hpp"

#include <unordered_set>

namespace weirline::stages {

struct Paging {
    // It bounds the memory of the pages seen, and ends a provider's endless list.
    static constexpr std::size_t most_pages = 1'000'000;

    std::optional<FieldPath> next;  // Into the JSON body. Empty for the Link header.
    std::optional<std::string> param;
    std::optional<std::size_t> max;
};

void read_config(const Config& config, Paging& paging);

// Walks one record's pages.
class Pager {
public:
    Pager(const Paging& paging, Request first);

    // The page to ask for.
    const Request& request() const { return request_; }
    std::size_t page() const { return page_; }
    // The next page's number and its cursor or URL, or nothing after the last. Throws StageError.
    // A "!" after the number says that a public address gave the cursor, which a retry has to know too.
    std::string point_after(const Response& response, std::string_view body, JsonParser& parser) const;
    void go_to(std::string_view point, const HttpSettings& settings);

private:
    std::string cursor_in(std::string_view text, JsonParser& parser) const;
    bool is_parameter(std::string_view cursor) const;
    Url url_for(std::string_view cursor) const;

    const Paging& paging_;
    Request request_;
    std::size_t page_ = 1;
    std::unordered_set<std::size_t> seen_;  // Hashes of URLs.
};

}  // namespace weirline::stages
