#pragma once

#include "fetch/request_template.hpp"

#include <unordered_set>

namespace weirline::stages {

struct Paging {
    // It bounds the memory of the pages seen, and ends a provider's endless list.
    static constexpr std::size_t most_pages = 1'000'000;

    enum class By { link, cursor, header, offset, number };

    // Reports what does not fit the request.
    void complete(const RequestTemplate& request, StageDraft& draft);
    bool counts() const { return by == By::offset || by == By::number; }
    bool reads_body() const { return by == By::cursor || counts() || items || more || total; }

    By by = By::link;
    std::optional<FieldPath> next;
    std::string header;
    std::optional<std::string> param;
    std::optional<Json> first;
    std::optional<FieldPath> items;
    std::optional<FieldPath> more;  // The option `while`.
    std::optional<FieldPath> total;
    std::optional<std::size_t> max;
    bool is_in_template = false;  // The request has {{@page}}.
};

void read_config(const Config& config, Paging& paging);

// Walks one record's pages. Its errors are StageErrors.
class Pager {
public:
    struct Outlook {
        // The next page, for go_to(). Empty after the last.
        std::string point{};
        const char* ending = "";  // Why that was the last, as in "lists ended at an empty page".
        bool has_shrunk = false;  // So that entries may have slipped onto a page that was read before.
    };

    // The record must stay in place.
    Pager(const Paging& paging, const RequestTemplate& request, const Record& record);

    // The page to ask for.
    const Request& request() const { return request_; }
    std::size_t page() const { return page_; }
    // `data` is the answer as JSON, if Paging::reads_body(). It throws if the list is not whole.
    Outlook look_ahead(const Response& response, const Json& data);
    // A point is the page's number, "+" and the entries so far if they are counted, one mark, and the cursor
    // or URL. The mark is "#" for a number, "!" for text that a public address gave, and otherwise a space.
    void go_to(std::string_view point, const HttpSettings& settings);

private:
    std::size_t count_entries(const Json& data);
    Json cursor_in(const Response& response, const Json& data, std::size_t received) const;
    std::string point_of(const Json& cursor, const Response& response, const std::string& received) const;
    bool is_url(std::string_view cursor) const;
    void ask_with(const Json& cursor);

    const Paging& paging_;
    const RequestTemplate& template_;
    const Record& record_;
    Request request_;
    std::size_t page_ = 1;
    std::size_t received_ = 0;              // Before this page.
    std::unordered_set<std::size_t> seen_;  // Hashes of cursors and URLs.
    std::optional<std::size_t> last_total_;
    std::size_t last_entry_ = 0;  // A hash of the page before.
};

}  // namespace weirline::stages
