#include "chunk/chunker.hpp"

#include <weirline/suggest.hpp>
#include <weirline/text.hpp>

#include <algorithm>
#include <charconv>

namespace weirline::stages {
namespace {

// Each chunk of the table repeats it.
constexpr std::size_t longest_table_header = 16384;
constexpr std::string_view way_out = "give that field another name first, with a transform's \"rename\"";

}  // namespace

Step Chunker::step(Call& call) {
    if (call.starting()) begin(call);
    return give_next(call);
}

std::string_view Chunker::text_of(Call& call) const {
    const Json& text = call.input().as<Record>().at(rule_.field);
    if (!text.is(Json::Type::string)) {
        throw StageError("wrong_type", "the field " + in_quotes(rule_.field.text()) + " is " +
                                           std::string(describe(text.type())) + ", not text");
    }
    return text.text();
}

// By what decode has said of the text. Other text, such as a field of an API's answer, is often Markdown.
Markup Chunker::markup_of(Call& call) const {
    if (rule_.markdown) return *rule_.markdown ? Markup::markdown : Markup::plain;
    const auto& record = call.input().as<Record>();
    const Json* doc = record.find("doc");
    const Json* found = doc == nullptr ? nullptr : doc->find("type");
    if (found == nullptr || doc->find("markdown") != nullptr) return Markup::markdown;
    const std::string_view type = found->text();
    const bool is_table = type.ends_with("/csv") || type.ends_with("-values");
    const bool is_field = type.find("json") != std::string_view::npos ||
                          (is_table && (rule_.field.text() != "text" || record.find("data") != nullptr));
    const bool is_media_type = type.find('/') != std::string_view::npos;
    return is_field || !is_media_type || type.ends_with("markdown") ? Markup::markdown : Markup::plain;
}

void Chunker::begin(Call& call, const Seams* seams) {
    splitter_.begin(text_of(call), markup_of(call), seams);
    if (rule_.vocabulary && !rule_.vocabulary->warning().empty())
        call.notes().warn(rule_.vocabulary->warning());
    index_ = 0;
    listed_ = {};
    list_ = Json::Array();
    take_pages(call);
}

void Chunker::take_pages(Call& call) {
    page_starts_.clear();
    doc_.reset();
    const Json* doc = call.input().as<Record>().find("doc");
    const Json* starts = doc == nullptr ? nullptr : doc->find("page_starts");
    if (starts == nullptr || !starts->is(Json::Type::array)) return;
    for (const Json& start : starts->array())
        std::from_chars(start.text().begin(), start.text().end(), page_starts_.emplace_back());
    Json::Object rest = doc->object();
    std::erase_if(rest, [](const Json::Member& member) { return member.name == "page_starts"; });
    doc_ = std::move(rest);
    if (!page_starts_.empty() && page_starts_.back() == count_code_points(text_of(call)) &&
        std::ranges::is_sorted(page_starts_))
        return;
    page_starts_.clear();
    call.notes().warn("a text has changed since it was decoded, so its chunks have no chunk.pages");
}

std::size_t Chunker::page_at(std::size_t point) const {
    return static_cast<std::size_t>(std::ranges::upper_bound(page_starts_, point) - page_starts_.begin());
}

const Json& Chunker::headings() {
    if (const Headings& headings = splitter_.headings(); headings != listed_) {
        Json::Array titles;
        for (const std::string_view title : headings) {
            if (std::string shown = without_links(title); !shown.empty())
                titles.emplace_back(std::move(shown));
        }
        list_ = std::move(titles);
        listed_ = headings;
    }
    return list_;
}

Step Chunker::give_next(Call& call) {
    const std::optional<Piece> piece = splitter_.next();
    if (!piece) return Step::done;

    const auto& input = call.input().as<Record>();
    Record chunk = input.copy_with_room(2);
    Json text = input.at(rule_.field).substring(piece->text);
    if (rule_.field.text() == "text") {
        chunk.set(rule_.field, std::move(text));
    } else {
        chunk.erase(rule_.field);
        chunk.set_learnt("text", std::move(text), call.notes(), way_out);
    }
    Json::Object facts;
    facts.reserve(piece->tokens ? 5 : 4);
    facts.push_back({"index", index_++});
    facts.push_back({"start", piece->start});
    facts.push_back({"stop", piece->stop});
    facts.push_back({"headings", headings()});
    if (piece->tokens) facts.push_back({"tokens", *piece->tokens});
    if (!page_starts_.empty())
        facts.push_back({"pages", Json::Array{page_at(piece->start), page_at(piece->stop - 1)}});
    if (!piece->table_header.empty() && piece->table_header.size() <= longest_table_header)
        facts.push_back({"table_header", input.at(rule_.field).substring(piece->table_header)});
    if (doc_) chunk.set("doc", *doc_);
    chunk.set_learnt("chunk", std::move(facts), call.notes(), way_out);
    call.emit(std::move(chunk));
    return Step::more;
}

}  // namespace weirline::stages
