#include "fetch/pager.hpp"

#include "lib/http/host_rules.hpp"
#include "lib/text/charset.hpp"

#include <weirline/error.hpp>
#include <weirline/option_set.hpp>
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

std::size_t hash_of(const Url& url) { return std::hash<std::string>()(url.text()); }

}  // namespace

void read_config(const Config& config, Paging& paging) {
    OptionSet<Paging>()
        .option("next", &Paging::next, "`link`, or the path of the cursor in the JSON body.", required)
        .option("param", &Paging::param, "The query parameter for the cursor, unless that is a URL.")
        .option("max", &Paging::max, "The most pages for one record.", at_least(1))
        .read(config, paging, "\"pages\"");
    if (ascii_lower(paging.next->text()) == "link") paging.next.reset();
    if (!paging.next && paging.param)
        throw ConfigError(*config.find("param"), R"(a Link header gives a whole URL, so leave "param" out)");
    if (paging.max > Paging::most_pages)
        reject(*config.find("max"), "at most " + std::to_string(Paging::most_pages));
}

Pager::Pager(const Paging& paging, Request first)
    : paging_(paging), request_(std::move(first)), seen_{hash_of(request_.url)} {}

std::string Pager::cursor_in(std::string_view text, JsonParser& parser) const {
    if (text.starts_with(utf8_bom)) text.remove_prefix(utf8_bom.size());
    if (trim(text).empty()) return "";
    const Json body = parser.parse(text);
    const Json* cursor = body.find(paging_.next->text());
    if (cursor == nullptr) cursor = find_below(body, paging_.next->parts());
    if (cursor == nullptr || cursor->is(Json::Type::null) ||
        (cursor->is(Json::Type::boolean) && !cursor->is_true()))
        return "";
    if (cursor->is(Json::Type::string) || cursor->is(Json::Type::number)) return std::string(cursor->text());
    throw StageError("pages", "the cursor " + in_quotes(paging_.next->text()) + " is " +
                                  std::string(describe(cursor->type())) + ", not text or a number");
}

// A token in base64 may start with a slash too, but has no question mark.
bool Pager::is_parameter(std::string_view cursor) const {
    if (!paging_.param) return false;
    const std::string start = ascii_lower(cursor.substr(0, cursor.find("//")));
    const bool is_whole_url = start.size() < cursor.size() && (start == "http:" || start == "https:");
    return !is_whole_url && !(cursor.find_first_of("/?") == 0 && cursor.find('?') != std::string_view::npos);
}

Url Pager::url_for(std::string_view cursor) const {
    return is_parameter(cursor) ? request_.url.with_parameter(*paging_.param, cursor) : Url::parse(cursor);
}

std::string Pager::point_after(const Response& response, std::string_view body, JsonParser& parser) const {
    std::string cursor = paging_.next ? cursor_in(body, parser) : next_link(response.header("link"));
    if (cursor.empty()) return "";
    if (paging_.next && !paging_.param && cursor.find_first_of("/?") == std::string::npos) {
        throw StageError("pages", "the cursor " + in_quotes(paging_.next->text()) +
                                      R"( is not a URL; name its query parameter in "param")");
    }
    if (!is_parameter(cursor)) cursor = response.url.resolve(cursor).text();
    if (!paging_.max && page_ >= Paging::most_pages)
        throw StageError("pages", "there are more than " + std::to_string(Paging::most_pages) + " pages");
    if (seen_.contains(hash_of(url_for(cursor))))
        throw StageError("pages", "the cursor repeats after page " + std::to_string(page_));
    return std::to_string(page_ + 1) + (response.is_from_public_address ? "!" : " ") + cursor;
}

void Pager::go_to(std::string_view point, const HttpSettings& settings) {
    const auto [gap, problem] = std::from_chars(point.begin(), point.end(), page_);
    if (problem != std::errc() || gap == point.end())
        throw StageError("pages", R"("resume_point" must be a page's number and its cursor)");
    const std::string_view cursor(gap + 1, point.end());
    Url next = url_for(cursor);
    seen_.insert(hash_of(next));
    // A parameter leaves the host as it was.
    if (*gap == '!' && !is_parameter(cursor)) request_.is_from_public_address = true;
    move_request(request_, std::move(next), settings);
}

}  // namespace weirline::stages
