// `weirline search`: ranks a table's rows by words and by meaning, and merges the two rankings.

#include "commands.hpp"
#include "formatting.hpp"

#include <weirline/detail/run.hpp>
#include <weirline/simple_work.hpp>
#include <weirline/suggest.hpp>
#include <weirline/text.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <iostream>

namespace weirline::runner {
namespace {

// Reciprocal rank fusion, with its authors' constant.
constexpr double rank_offset = 60;
constexpr std::size_t least_candidates = 50;
constexpr std::size_t longest_shown = 320;

const SearchStage* embedder_for(const Pipeline& pipeline, const SearchParts& table) {
    const auto found = std::ranges::find_if(pipeline.search, [&](const SearchStage& stage) {
        return stage.parts.make_embedder && table.column_of_vectors(stage.parts.vector_field);
    });
    return found == pipeline.search.end() ? nullptr : &*found;
}

const SearchParts& chosen_table(const Pipeline& pipeline, const std::string& name) {
    std::vector<std::string> names;
    for (const auto& [plan, parts] : pipeline.search) {
        if (!parts.open_table || (parts.searched_columns.empty() && embedder_for(pipeline, parts) == nullptr))
            continue;
        if (name.empty() || names.emplace_back(plan.name) == name) return parts;
    }
    if (!names.empty())
        throw std::invalid_argument("no stage with a table to search is named " + in_quotes(name) +
                                    did_you_mean(name, names));
    throw std::runtime_error(
        R"(the pipeline writes no table to search; give a table's stage the columns, as in "search: [text]")");
}

// The stage's limits are left out, since they belong to a run.
std::vector<float> embed_question(const SearchStage& stage, const std::string& question) {
    std::vector<float> vector;
    const auto ask = [&](Call& call) {
        call.emit(Record({{"text", question}}));
        return Step::done;
    };
    const auto take = [&](Call& call) {
        vector = call.input().as<Record>().find(stage.parts.vector_field)->floats().value_or(vector);
        return Step::done;
    };
    const StagePlan& own = stage.plan;
    const Report report = Run({.stages = {{.name = "(question)",
                                           .role = Role::source,
                                           .shape = Shape::one_to_many,
                                           .make_work = stateless_work(ask)},
                                          {.name = own.name,
                                           .shape = own.shape,
                                           .execution = own.execution,
                                           .options = {.timeout = own.options.timeout,
                                                       .retry = {.attempts = usual_attempts,
                                                                 .within = std::chrono::seconds(10)}},
                                           .from = {"(question)"},
                                           .make_work = stage.parts.make_embedder},
                                          {.name = "(vector)",
                                           .role = Role::sink,
                                           .from = {own.name},
                                           .make_work = stateless_work(take)}}})
                              .drive();
    if (report.error) throw StageError(*report.error);
    return vector;
}

std::vector<RankedRow> merged(const std::vector<std::vector<RankedRow>>& rankings) {
    if (rankings.size() == 1) return rankings.front();
    std::vector<RankedRow> rows;
    std::map<std::string_view, std::size_t> places;
    for (const std::vector<RankedRow>& ranking : rankings) {
        for (double rank = 1; const RankedRow& one : ranking) {
            const auto [place, is_new] = places.try_emplace(one.row, rows.size());
            if (is_new) rows.push_back({one.row});
            rows[place->second].score += 1 / (rank_offset + rank++);
        }
    }
    std::ranges::stable_sort(rows, std::greater(), &RankedRow::score);
    return rows;
}

// One line of it. Of a long text, the part round the question's longest word that it has.
std::string excerpt(std::string text, const std::string& question) {
    std::ranges::replace_if(text, is_ascii_space, ' ');
    text.erase(
        std::ranges::unique(text, [](char one, char next) { return one == ' ' && next == ' '; }).begin(),
        text.end());
    if (text.size() <= longest_shown) return text;
    const std::string lower = ascii_lower(text);
    std::size_t start = 0;
    for (std::size_t at = 0, longest = 0; at < question.size();) {
        const std::string word =
            ascii_lower(question.substr(at, question.find_first_of(" ?!.,;:\"'", at) - at));
        at += word.size() + 1;
        if (word.size() <= longest || lower.find(word) == std::string::npos) continue;
        longest = word.size();
        start = lower.find(word);
    }
    start = start < longest_shown / 2 ? 0 : std::min(text.find(' ', start - longest_shown / 4) + 1, start);
    std::size_t end = std::min(start + longest_shown, text.size());
    while (end < text.size() && is_continuation_byte(text[end])) ++end;
    return (start > 0 ? "…" : "") + text.substr(start, end - start) + (end < text.size() ? "…" : "");
}

std::string shown(std::size_t number, const Json::Object& columns, const std::string& question) {
    std::string text;
    for (const auto& [name, value] : columns) {
        if (value.is(Json::Type::null)) continue;
        text += fmt::format("{:<4}{}: {}\n", text.empty() ? std::to_string(number) + "." : "",
                            printable(name), printable(excerpt(to_text(value), question)));
    }
    return (number > 1 ? "\n" : "") + text;
}

}  // namespace

int search_table(const Pipeline& pipeline, const SearchFlags& flags) try {
    const SearchParts& parts = chosen_table(pipeline, flags.stage);
    const std::unique_ptr<SearchTable> table = parts.open_table();
    const std::string& question = flags.question;
    const SearchStage* const embedder = trim(question).empty() ? nullptr : embedder_for(pipeline, parts);
    const std::size_t candidates = embedder == nullptr ? flags.top : std::max(flags.top, least_candidates);

    std::vector<std::vector<RankedRow>> rankings;
    if (!parts.searched_columns.empty()) rankings.push_back(table->by_words(question, candidates));
    int code = exit_code::ok;
    try {
        if (embedder != nullptr)
            rankings.push_back(
                table->by_meaning(parts.column_of_vectors(embedder->parts.vector_field).value(),
                                  embed_question(*embedder, question), candidates));
    } catch (const StageError& error) {
        if (rankings.empty()) throw;
        std::cerr << "warning: this search is by words alone: "
                  << printable(pipeline.facts->secrets.hide(error.what())) << '\n';
        code = exit_code::partial;
    }
    std::vector<RankedRow> best = merged(rankings);
    best.resize(std::min(best.size(), flags.top));
    for (std::size_t number = 1; const RankedRow& one : best) {
        Json::Object columns = table->columns_of(one.row);
        if (flags.as_json) {
            std::erase_if(columns, [](const Json::Member& column) { return column.name == "score"; });
            columns.push_back({"score", Json::from_double(one.score)});
        }
        std::cout << (flags.as_json ? to_json(columns) + '\n' : shown(number++, columns, question));
    }
    if (best.empty() && !flags.as_json) std::cerr << "No row matches.\n";
    return code;
} catch (const StageError& error) {
    throw std::runtime_error(pipeline.facts->secrets.hide(error.what()));
}

}  // namespace weirline::runner
