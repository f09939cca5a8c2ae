#include "commands.hpp"

#include <cmath>

namespace weirline::runner {
namespace {

constexpr int format_version = 1;

Json bound(std::size_t limit) { return limit >= no_bound ? Json("unbounded") : Json(limit); }

Json error_json(const Error& error, const Secrets& secrets) {
    return Json::Object{{"kind", error.kind}, {"message", secrets.hide(error.message)}};
}

Json stage_json(const StageReport& stage, const Secrets& secrets) {
    Json::Object json{{"name", stage.name},
                      {"kind", stage.kind},
                      {"in", stage.in},
                      {"out", stage.out},
                      {"dropped", stage.dropped},
                      {"failed", stage.failed},
                      {"retries", stage.retries},
                      {"concurrency", Json::Object{{"limit", bound(stage.concurrency.limit)},
                                                   {"peak", stage.concurrency.peak}}},
                      {"buffer", Json::Object{{"limit", bound(stage.buffer.limit)},
                                              {"peak", stage.buffer.peak},
                                              {"bytes_limit", bound(stage.buffer.bytes_limit)},
                                              {"bytes_peak", stage.buffer.bytes_peak}}}};
    if (stage.first_error) json.push_back({"first_error", error_json(*stage.first_error, secrets)});
    Json::Array warnings;
    for (const std::string& warning : stage.warnings) warnings.emplace_back(secrets.hide(warning));
    if (!warnings.empty()) json.push_back({"warnings", std::move(warnings)});
    Json::Object counts;
    for (const auto& [what, count] : stage.counts) counts.push_back({what, count});
    if (!counts.empty()) json.push_back({"counts", std::move(counts)});
    return json;
}

}  // namespace

std::string report_json(const Report& report, const Secrets& secrets) {
    const ItemCounts& items = report.items;
    Json::Object json{
        {"version", format_version},
        {"status", std::string(to_string(report.status))},
        {"seconds", Json::from_double(std::round(report.seconds * 1e6) / 1e6)},
        {"published", report.published},
        {"items", Json::Object{{"read", items.read},
                               {"ok", items.ok},
                               {"failed", items.failed},
                               {"skipped", items.skipped},
                               {"pending", items.pending}}},
        {"memory", Json::Object{{"budget", bound(report.memory.budget)}, {"peak", report.memory.peak}}}};
    if (report.standing_failures) json.push_back({"standing_failures", *report.standing_failures});
    if (report.error) json.push_back({"error", error_json(*report.error, secrets)});
    Json::Array stages;
    for (const StageReport& stage : report.stages) stages.push_back(stage_json(stage, secrets));
    json.push_back({"stages", std::move(stages)});
    return to_json(std::move(json)) + '\n';
}

}  // namespace weirline::runner
