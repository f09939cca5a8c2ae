#include "commands.hpp"

#include <cmath>

namespace weirline::runner {
namespace {

constexpr int format_version = 2;

Json bound(std::size_t limit) { return limit >= no_bound ? Json("unbounded") : Json(limit); }

Json rounded(double number, int decimals = 4) {
    const double scale = std::pow(10, decimals);
    return std::isinf(number) ? Json("unbounded") : Json::from_double(std::round(number * scale) / scale);
}

class ReportWriter {
public:
    ReportWriter(const Secrets& secrets, bool is_final) : secrets_(secrets), is_final_(is_final) {}

    Json run(const Report& report) const {
        const ItemCounts& items = report.items;
        Json::Object json{
            {"version", format_version},
            {"status", is_final_ ? std::string(to_string(report.status)) : "running"},
            {"seconds", rounded(report.seconds, 6)},
            {"published", report.published},
            {"items", Json::Object{{"read", items.read},
                                   {"ok", items.ok},
                                   {"failed", items.failed},
                                   {"skipped", items.skipped},
                                   {"pending", items.pending}}},
            {"memory", with_now({{"budget", bound(report.memory.budget)}, {"peak", report.memory.peak}},
                                report.memory.now)},
            {"bottleneck", bottleneck(is_final_ ? report.bottleneck : report.recent_bottleneck)}};
        if (report.expected_items && !is_final_) json.push_back({"expected_items", *report.expected_items});
        if (report.standing_failures) json.push_back({"standing_failures", *report.standing_failures});
        if (!report.standing_causes.empty())
            json.push_back({"standing_causes", list(report.standing_causes, &ReportWriter::standing)});
        if (const auto& changes = report.changes) {
            json.push_back({"changes", Json::Object{{"added", changes->added},
                                                    {"replaced", changes->replaced},
                                                    {"removed", changes->removed}}});
        }
        if (!report.notices.empty()) json.push_back({"notices", list(report.notices, &ReportWriter::text)});
        if (report.error) json.push_back({"error", error(*report.error)});
        json.push_back({"limits", list(report.limits, &ReportWriter::limit)});
        json.push_back({"stages", list(report.stages, &ReportWriter::stage)});
        return json;
    }

private:
    template <class T, class Write>
    Json list(const std::vector<T>& all, Write write) const {
        Json::Array json;
        json.reserve(all.size());
        for (const T& one : all) json.emplace_back((this->*write)(one));
        return json;
    }

    Json with_now(Json::Object json, std::size_t now) const {
        if (!is_final_) json.push_back({"now", now});
        return json;
    }

    Json text(const std::string& words) const { return secrets_.hide(words); }

    Json::Object error(const Error& error) const {
        Json::Object json{{"kind", error.kind}, {"message", text(error.message)}};
        if (error.code != 0) json.push_back({"code", error.code});
        return json;
    }

    Json failure_group(const FailureGroup& group) const {
        Json::Object json = error(group.first);
        json.push_back({"count", group.count});
        return json;
    }

    Json standing(const StandingFailures& group) const {
        Json::Object json = error(group.first);
        json.insert(json.end(),
                    {{"stage", text(group.stage)}, {"count", group.count}, {"left_input", group.left_input}});
        return json;
    }

    Json::Object load(const LimitLoad& load) const {
        Json::Object json{{"stage", text(load.stage)},
                          {"limit", std::string(to_string(load.limit))},
                          {"share", rounded(load.share)}};
        if (!load.shared.empty()) json.push_back({"shared", text(load.shared)});
        return json;
    }

    Json bottleneck(const std::optional<Bottleneck>& found) const {
        if (!found) return {};
        Json::Object json = load(*found);
        json.push_back({"advice", text(found->advice)});
        json.push_back({"suggested", found->suggested ? rounded(*found->suggested, 6) : Json()});
        json.push_back({"predicted_speedup", rounded(found->predicted_speedup, 2)});
        json.push_back({"next", list(found->next, &ReportWriter::load)});
        return json;
    }

    Json limit(const LimitReport& limit) const {
        Json::Object json{{"name", text(limit.name)}};
        if (limit.concurrency) json.push_back({"concurrency", *limit.concurrency});
        if (limit.rate) json.push_back({"rate", rounded(limit.rate->a_second(), 6)});
        json.push_back({"keys", limit.keys});
        json.push_back({"waited_seconds", rounded(limit.waited_seconds)});
        if (limit.has_breaker)
            json.push_back({"breaker", Json::Object{{"open", limit.open_breakers},
                                                    {"openings", limit.breaker_openings}}});
        return with_now(std::move(json), limit.calls);
    }

    Json stage(const StageReport& stage) const {
        const LatencyReport& latency = stage.latency_ms;
        Json::Object json{{"name", text(stage.name)},
                          {"kind", stage.kind},
                          {"in", stage.in},
                          {"out", stage.out},
                          {"dropped", stage.dropped},
                          {"failed", stage.failed},
                          {"retries", stage.retries},
                          {"concurrency", with_now({{"limit", bound(stage.concurrency.limit)},
                                                    {"peak", stage.concurrency.peak}},
                                                   stage.concurrency.now)},
                          {"buffer", with_now({{"limit", bound(stage.buffer.limit)},
                                               {"peak", stage.buffer.peak},
                                               {"bytes_limit", bound(stage.buffer.bytes_limit)},
                                               {"bytes_peak", stage.buffer.bytes_peak}},
                                              stage.buffer.now)},
                          {"latency_ms", Json::Object{{"p50", rounded(latency.p50, 6)},
                                                      {"p95", rounded(latency.p95, 6)},
                                                      {"p99", rounded(latency.p99, 6)}}},
                          {"time", Json::Object{{"working", rounded(stage.time.working)},
                                                {"starved", rounded(stage.time.starved)},
                                                {"blocked", rounded(stage.time.blocked)},
                                                {"throttled", rounded(stage.time.throttled)}}}};
        if (const auto& retry = stage.retry) {
            json.push_back(
                {"retry_queue", with_now({{"limit", bound(retry->queue_limit)}, {"peak", retry->queue_peak}},
                                         retry->queue_now)});
            json.push_back({"retry_budget", Json::Object{{"share", rounded(retry->budget)},
                                                         {"refused", retry->over_budget}}});
        }
        if (!is_final_) {
            json.push_back({"activity", std::string(to_string(stage.activity))});
            json.push_back({"out_a_second", rounded(stage.out_a_second, 2)});
        }
        if (stage.first_error) json.push_back({"first_error", error(*stage.first_error)});
        if (!stage.failures.empty())
            json.push_back({"failures", list(stage.failures, &ReportWriter::failure_group)});
        if (!stage.warnings.empty()) json.push_back({"warnings", list(stage.warnings, &ReportWriter::text)});
        Json::Object counts;
        for (const auto& [what, count] : stage.counts) counts.push_back({what, count});
        if (!counts.empty()) json.push_back({"counts", std::move(counts)});
        return json;
    }

    const Secrets& secrets_;
    const bool is_final_;
};

}  // namespace

std::string report_json(const Report& report, const Secrets& secrets, bool is_final) {
    return to_json(ReportWriter(secrets, is_final).run(report)) + '\n';
}

}  // namespace weirline::runner
