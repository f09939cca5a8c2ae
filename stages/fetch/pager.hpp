#pragma once

#include "fetch/http.hpp"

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
    std::size_t page() const { return seen_.size(); }
    // Moves on to the page after this one, and says whether there is one. Throws StageError.
    bool turn(const Response& response, std::string_view body, JsonParser& parser);

private:
    std::string cursor_in(std::string_view text, JsonParser& parser) const;

    const Paging& paging_;
    Request request_;
    std::unordered_set<std::size_t> seen_;  // Hashes of URLs.
};

}  // namespace weirline::stages
