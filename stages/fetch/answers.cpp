#include "fetch/answers.hpp"

#include "lib/common/timestamp.hpp"
#include "lib/http/response_record.hpp"
#include "lib/text/charset.hpp"

#include <weirline/json_memory.hpp>
#include <weirline/suggest.hpp>
#include <weirline/text.hpp>

#include <charconv>

namespace weirline::stages {
namespace {

constexpr int entry_format = 1;

double number_in(const Json* value) {
    double number = 0;
    if (value != nullptr) std::from_chars(value->text().begin(), value->text().end(), number);
    return number;
}

}  // namespace

const Json& AnswerReader::data(const Response& response) {
    if (!data_) {
        std::string_view text = response.body;
        if (text.starts_with(utf8_bom)) text.remove_prefix(utf8_bom.size());
        try {
            // A shorter text cannot reach the limit.
            if (text.size() > mebibytes(1).count)
                checked_json_memory(text, most_json_memory(shared_.facts.memory));
            data_.emplace(trim(text).empty() ? Json() : parser_.parse(text));
        } catch (const StageError& trouble) {
            data_.emplace(trouble.error());
        }
    }
    return data_->value();
}

Json::Object AnswerReader::describe(const Response& response, bool has_all_headers) const {
    const Secrets& secrets = shared_.facts.secrets;
    Json::Object http = describe_response(response, secrets);
    if (!has_all_headers && options_.keep_headers.empty()) return http;
    Json::Object kept;
    for (const auto& [name, value] : response.headers) {
        const auto names_it = [&name = name](const std::string& wanted) {
            return wanted == name || wanted == "*";
        };
        if ((has_all_headers && name != "set-cookie") || std::ranges::any_of(options_.keep_headers, names_it))
            kept.push_back({repair_utf8(name), secrets.hide(value)});
    }
    http.push_back({"headers", std::move(kept)});
    return http;
}

// `data` is left out if the body is no JSON.
Record AnswerReader::in_scope(const Record& record, const Response& response) {
    Record scope = record.copy_with_room(2);
    scope.set("http", describe(response, true));
    try {
        scope.set("data", data(response));
    } catch (const StageError&) {
        scope.erase(FieldPath("data"));
    }
    return scope;
}

void AnswerReader::settle_cost(const Record& record, const Response& response, Call& call) {
    if (call.settles_costs()) call.settle_cost(Value::of(in_scope(record, response)));
}

void AnswerReader::check(const Record& record, const Response& response) {
    if (!options_.expectation) return;
    std::string why = "is false";
    try {
        const Json verdict = options_.expectation(in_scope(record, response));
        if (!verdict.is(Json::Type::null) && (!verdict.is(Json::Type::boolean) || verdict.is_true())) return;
    } catch (const StageError& trouble) {
        const bool lacks_data = data_ && !data_->ok() && trouble.error().kind == "missing_field";
        why = "has failed, " + (lacks_data ? "and the answer is no JSON (" + data_->error().message + ")"
                                           : "(" + trouble.error().message + ")");
    }
    throw StageError("expect",
                     R"("expect" )" + why + ", for the answer " +
                         in_quotes(repair_utf8(shared_.facts.secrets.hide(response.body.substr(0, 4096)))),
                     Severity::transient);
}

void AnswerReader::add_to(Record& record, Response& response, std::optional<std::size_t> page,
                          Notes& notes) const {
    Json::Object http = describe(response, false);
    if (page) http.push_back({"page", *page});
    record.set_learnt("http", std::move(http), notes,
                      "give that field another name first, with a transform's \"rename\"");
    give_body(record, response);
}

Digest AnswerReader::cache_key(const Request& request, const Origin& origin) const {
    const Secrets& secrets = shared_.facts.secrets;
    Named<std::string> headers = request.headers;
    for (auto& [name, value] : headers) name = ascii_lower(name);
    std::ranges::sort(headers);
    std::string lines = request.content_type;
    for (const auto& [name, value] : headers)
        lines.append("\n").append(name).append(": ").append(secrets.hide_certain(value));
    const auto& item = origin.provenance.tracked;
    return digest_of({"answer", options_.cache.scope.value_or(shared_.facts.name), options_.auth.value_or(""),
                      std::to_string(item ? item->version : 0), request.method,
                      secrets.hide_certain(request.url.text()), lines,
                      secrets.hide_certain(request.body.value_or(""))});
}

// A line of JSON, and then the body.
std::string AnswerReader::cache_entry(const Response& response) const {
    // With its secrets hidden, a header would no longer lead to the next page.
    const std::string next(
        !options_.pages
            ? ""
            : response.header(options_.pages->by == Paging::By::link ? "link" : options_.pages->header));
    if (response.spool || shared_.facts.secrets.hide(next) != next) return "";
    Json::Object head = describe(response, true);
    head.insert(head.end(), {{"format", entry_format},
                             {"time", Json::from_double(unix_time_now())},
                             {"public", response.is_from_public_address}});
    return to_json(std::move(head)) + '\n' + response.body;
}

std::optional<Response> AnswerReader::from_cache(std::string entry, const Origin& origin) try {
    const std::size_t end = entry.find('\n');
    if (end == std::string::npos) return std::nullopt;
    const Record head(parser_.parse(std::string_view(entry).substr(0, end)).object());
    const auto& item = origin.provenance.tracked;
    const std::chrono::duration<double> longest =
        std::min(options_.cache.max_age, item ? item->longest_age : forever);
    const bool is_young =
        longest > Duration() && unix_time_now() - number_in(head.find("time")) < longest.count();
    Response response;
    response.status = static_cast<long>(number_in(head.find("status")));
    if (number_in(head.find("format")) != entry_format || !options_.accepts(response.status) ||
        !(is_young || options_.is_offline))
        return std::nullopt;
    response.url = Url::parse(head.at(FieldPath("url")).text());
    for (const auto& [name, value] : head.at(FieldPath("headers")).object())
        response.headers.emplace_back(name, value.text());
    response.is_from_public_address = head.at(FieldPath("public")).is_true();
    response.body = std::move(entry.erase(0, end + 1));
    return response;
} catch (const StageError&) {
    return std::nullopt;
}

}  // namespace weirline::stages
