#include "fetch/pager.hpp"

#include "lib/http/host_rules.hpp"

#include <weirline/error.hpp>
#include <weirline/suggest.hpp>
#include <weirline/text.hpp>

#include <charconv>

namespace weirline::stages {
namespace {

// Removes and returns what comes before the first of `stops` that is not in quotes.
std::string take_until(std::string_view& text, std::string_view stops) {
    std::string taken;
    bool quoted = false;
    for (; !text.empty() && (quoted || stops.find(text.front()) == std::string_view::npos);
         text.remove_prefix(1)) {
        if (text.front() == '"') {
            quoted = !quoted;
            continue;
        }
        if (quoted && text.front() == '\\' && text.size() > 1) text.remove_prefix(1);
        taken += text.front();
    }
    return ascii_lower(trim(taken));
}

// A Link header is a list of `<target>; name=value; …`, and `rel` a list of words (RFC 8288). Only the first
// `rel` counts, and an `anchor` makes it the link of another resource.
std::string next_link(std::string_view header) {
    while (true) {
        const std::size_t open = header.find('<');
        const std::size_t close = header.find('>', open);
        if (close == std::string_view::npos) return "";
        const std::string_view target = header.substr(open + 1, close - open - 1);
        header.remove_prefix(close + 1);
        take_until(header, ";,");
        std::optional<std::string> relations;
        bool is_of_another = false;
        while (header.starts_with(';')) {
            header.remove_prefix(1);
            const std::string name = take_until(header, "=;,");
            if (header.starts_with('=')) header.remove_prefix(1);
            const std::string value = take_until(header, ";,");
            if (name == "rel" && !relations) relations = " " + value + " ";
            is_of_another = is_of_another || (name == "anchor" && !value.empty());
        }
        if (relations && relations->find(" next ") != std::string::npos && !is_of_another)
            return std::string(target);
    }
}

std::size_t hash_of(std::string_view text) { return std::hash<std::string_view>()(text); }

std::optional<std::size_t> count_in(const Json& value) {
    std::size_t count = 0;
    const std::string_view digits = value.text();
    const bool is_read =
        std::from_chars(digits.begin(), digits.end(), count) == std::from_chars_result{digits.end(), {}};
    return is_read ? std::optional(count) : std::nullopt;
}

[[noreturn]] void fail_list(const std::string& why) { throw StageError("pages", why); }

// An error inside a 200 must not pass for the end of the list.
const Json& needed(const Json& data, const FieldPath& path, std::string_view option) {
    const Json* const found = find_path(data, path);
    if (found == nullptr || found->is(Json::Type::null))
        fail_list("the answer has no " + in_quotes(path.text()) + ", which pages." + std::string(option) +
                  " names");
    return *found;
}

}  // namespace

Pager::Pager(const Paging& paging, const RequestTemplate& request, const Record& record)
    : paging_(paging), template_(request), record_(record) {
    if (!paging.is_in_template) request_ = request.render(record);
    ask_with(paging.first.value_or(Json()));
    seen_.insert(hash_of(request_.url.text()));
}

void Pager::ask_with(const Json& cursor) {
    if (paging_.is_in_template) {
        Record scope = record_.copy_with_room(1);
        scope.set("@page", cursor);
        request_ = template_.render(scope);
    }
    if (cursor.is(Json::Type::null)) return;
    if (paging_.param) request_.url = request_.url.with_parameter(*paging_.param, cursor.text());
    seen_.insert(hash_of(cursor.text()));
}

// A token in base64 may start with a slash too, but has no question mark.
bool Pager::is_url(std::string_view cursor) const {
    if (paging_.is_in_template) return false;
    if (!paging_.param) return true;
    const std::string start = ascii_lower(cursor.substr(0, cursor.find("//")));
    const bool is_whole_url = start.size() < cursor.size() && (start == "http:" || start == "https:");
    return is_whole_url || (cursor.find_first_of("/?") == 0 && cursor.find('?') != std::string_view::npos);
}

std::size_t Pager::count_entries(const Json& data) {
    const Json& list = paging_.items ? needed(data, *paging_.items, "items") : data;
    if (!list.is(Json::Type::array)) {
        fail_list(paging_.items ? in_quotes(paging_.items->text()) + " is " +
                                      std::string(describe(list.type())) + ", not a list"
                                : R"(the answer is no list; give the path of its list in "items")");
    }
    if (paging_.counts() && !list.array().empty()) {
        // Plain values may well be equal, so only objects count.
        const std::size_t entries = hash_of(to_json(list.array().front()) + to_json(list.array().back()));
        if (std::exchange(last_entry_, entries) == entries && list.array().front().is(Json::Type::object))
            fail_list("page " + std::to_string(page_) +
                      " repeats the page before, so the server ignores the page that is asked for");
    }
    return list.array().size();
}

// Null if there is none.
Json Pager::cursor_in(const Response& response, const Json& data, std::size_t received) const {
    using By = Paging::By;
    if (paging_.counts())
        return count_in(paging_.first.value_or(0)).value_or(0) +
               (paging_.by == By::offset ? received : page_);
    if (paging_.by != By::cursor) {
        const std::string text = paging_.by == By::link ? next_link(response.header("link"))
                                                        : std::string(response.header(paging_.header));
        return text.empty() ? Json() : Json(text);
    }
    const Json* const cursor = find_path(data, *paging_.next);
    if (cursor == nullptr || cursor->is(Json::Type::null) ||
        (cursor->is(Json::Type::boolean) && !cursor->is_true()))
        return {};
    if (cursor->is(Json::Type::string) || cursor->is(Json::Type::number))
        return cursor->text().empty() ? Json() : *cursor;
    fail_list("the cursor " + in_quotes(paging_.next->text()) + " is " +
              std::string(describe(cursor->type())) + ", not text or a number");
}

Pager::Outlook Pager::look_ahead(const Response& response, const Json& data) {
    const bool counts_entries = paging_.counts() || paging_.items || paging_.total;
    const std::size_t entries = counts_entries ? count_entries(data) : 0;
    const std::size_t received = received_ + entries;
    Outlook outlook;
    std::optional<std::size_t> left;
    if (paging_.total) {
        const std::optional<std::size_t> total = count_in(needed(data, *paging_.total, "total"));
        if (!total) fail_list(in_quotes(paging_.total->text()) + " is no count");
        outlook.has_shrunk = paging_.counts() && total < std::exchange(last_total_, total);
        // Some servers count their offsets from 1.
        const std::size_t first =
            paging_.by == Paging::By::offset ? count_in(paging_.first.value_or(0)).value_or(0) : 0;
        left = *total - std::min(*total, received + (first > 1 ? first : 0));
    }
    std::optional<bool> has_more;
    if (paging_.more) {
        const Json& flag = needed(data, *paging_.more, "while");
        if (!flag.is(Json::Type::boolean))
            fail_list(in_quotes(paging_.more->text()) + " is " + std::string(describe(flag.type())) +
                      ", not true or false");
        has_more = flag.is_true();
    }
    const Json cursor = cursor_in(response, data, received);

    outlook.ending = has_more == false                                    ? "where pages.while was false"
                     : paging_.counts() && left == 0U && has_more != true ? "at their total"
                     : paging_.counts() && entries == 0                   ? "at an empty page"
                     : cursor.is(Json::Type::null)                        ? "without a next page"
                                                                          : "";
    if (*outlook.ending == '\0') {
        outlook.point = point_of(cursor, response, counts_entries ? "+" + std::to_string(received) : "");
    } else if (has_more == true) {
        fail_list("the list ended " + std::string(outlook.ending) + ", but " +
                  in_quotes(paging_.more->text()) + " says that there is more");
    } else if (left > 0U) {
        fail_list("the list ended " + std::string(outlook.ending) + " after " + std::to_string(received) +
                  " entries, " + std::to_string(*left) + " short of its total");
    }
    return outlook;
}

std::string Pager::point_of(const Json& cursor, const Response& response, const std::string& received) const {
    std::string text(cursor.text());
    const bool follows = is_url(text);
    if (follows && paging_.by != Paging::By::link && text.find_first_of("/?") == std::string::npos) {
        fail_list("the cursor " + in_quotes(paging_.next ? paging_.next->text() : paging_.header) +
                  R"( is not a URL; name its query parameter in "param", or write {{@page}})");
    }
    if (follows) text = response.url.resolve(text).text();
    if (!paging_.max && page_ >= Paging::most_pages)
        fail_list("there are more than " + std::to_string(Paging::most_pages) + " pages");
    if (seen_.contains(hash_of(text))) fail_list("the cursor repeats after page " + std::to_string(page_));
    const bool is_number = paging_.is_in_template && cursor.is(Json::Type::number);
    const char mark = is_number ? '#' : response.is_from_public_address ? '!' : ' ';
    return std::to_string(page_ + 1) + received + mark + text;
}

void Pager::go_to(std::string_view point, const HttpSettings& settings) {
    std::from_chars_result read = std::from_chars(point.begin(), point.end(), page_);
    if (read.ec == std::errc() && read.ptr != point.end() && *read.ptr == '+')
        read = std::from_chars(read.ptr + 1, point.end(), received_);
    if (read.ec != std::errc() || read.ptr == point.end())
        fail_list(R"("resume_point" must be a page's number and its cursor)");
    const std::string cursor(read.ptr + 1, point.end());
    if (!is_url(cursor))
        return ask_with(*read.ptr == '#' ? Json::from_number_token(cursor).value_or(cursor) : cursor);
    Url next = Url::parse(cursor);
    seen_.insert(hash_of(next.text()));
    if (*read.ptr == '!') request_.is_from_public_address = true;
    move_request(request_, std::move(next), settings);
}

}  // namespace weirline::stages
