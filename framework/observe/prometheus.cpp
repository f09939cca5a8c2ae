#include "plain_text.hpp"

#include <map>

namespace weirline::observe {
namespace {

// Gathers samples in any order, and writes them a family at a time.
class Exposition {
public:
    Exposition(const std::string& pipeline, const ReportFormat& format)
        : format_(format), common_(label("pipeline", pipeline).substr(1)) {}

    std::string label(std::string_view name, std::string_view value) const {
        std::string text = "," + std::string(name) + "=\"";
        for (const char letter : shown_text(std::string(value), format_)) {
            if (letter == '\\' || letter == '"' || letter == '\n') text += '\\';
            text += letter == '\n' ? 'n' : letter;
        }
        return text + '"';
    }

    // A name that ends in _total is a counter's.
    template <class Number>
    void add(const std::string& name, std::string_view help, const std::string& labels, Number value) {
        std::string& family = family_of(name, help, name.ends_with("_total") ? "counter" : "gauge");
        const auto number = static_cast<double>(value);
        family +=
            sample(name, labels, number >= static_cast<double>(no_bound) ? "+Inf" : number_text(number));
    }

    void add_latency(const std::string& labels, const LatencyReport& latency) {
        std::string& family =
            family_of("stage_call_seconds", "The time of one call, since the run began.", "summary");
        const auto line = [&](std::string_view suffix, const std::string& more, double value) {
            family += sample("stage_call_seconds" + std::string(suffix), labels + more, number_text(value));
        };
        for (const auto& [quantile, time] :
             {std::pair{"0.5", latency.p50}, {"0.95", latency.p95}, {"0.99", latency.p99}})
            line("", label("quantile", quantile), time / 1000);
        line("_sum", "", latency.mean * static_cast<double>(latency.calls) / 1000);
        line("_count", "", static_cast<double>(latency.calls));
    }

    std::string text() const {
        std::string all;
        for (const auto& family : families_) all += family.second;
        return all;
    }

private:
    std::string sample(const std::string& name, const std::string& labels, const std::string& value) const {
        return "weirline_" + name + '{' + common_ + labels + "} " + value + '\n';
    }

    std::string& family_of(const std::string& name, std::string_view help, std::string_view type) {
        std::string& family = families_[name];
        if (!family.empty()) return family;
        family.append("# HELP weirline_" + name + ' ')
            .append(help)
            .append("\n# TYPE weirline_" + name + ' ')
            .append(type) += '\n';
        return family;
    }

    const ReportFormat& format_;
    const std::string common_;
    std::map<std::string, std::string> families_;
};

void add_stage(Exposition& out, const StageReport& stage, const std::optional<Bottleneck>& bottleneck) {
    const std::string own = out.label("stage", stage.name);
    out.add("stage_in_total", "Records taken.", own, stage.in);
    out.add("stage_out_total", "Records given.", own, stage.out);
    out.add("stage_dropped_total", "Records filtered out.", own, stage.dropped);
    out.add("stage_failed_total", "Records that failed for good.", own, stage.failed);
    out.add("stage_retries_total", "Calls that were retries.", own, stage.retries);
    out.add("stage_calls", "Calls under way.", own, stage.concurrency.now);
    out.add("stage_calls_limit", "The cap on calls.", own, stage.concurrency.limit);
    out.add_latency(own, stage.latency_ms);
    if (stage.buffer.limit > 0) {
        out.add("stage_buffer_items", "Items in the edge into the stage.", own, stage.buffer.now);
        out.add("stage_buffer_limit_items", "The edge's bound in items.", own, stage.buffer.limit);
        out.add("stage_buffer_bytes", "Bytes in the edge into the stage.", own, stage.buffer.bytes_now);
        out.add("stage_buffer_limit_bytes", "The edge's bound in bytes.", own, stage.buffer.bytes_limit);
    }
    if (stage.retry) {
        out.add("stage_retry_queue_items", "Records that wait for a retry.", own, stage.retry->queue_now);
        out.add("stage_retries_refused_total", "Retries that the budget refused.", own,
                stage.retry->over_budget);
    }
    for (const Activity activity :
         {Activity::working, Activity::starved, Activity::blocked, Activity::throttled, Activity::done}) {
        out.add("stage_activity", "1 for what the stage has mostly done lately.",
                own + out.label("activity", to_string(activity)), activity == stage.activity);
    }
    for (const LimitKind kind : {LimitKind::concurrency, LimitKind::rate, LimitKind::cpu, LimitKind::memory,
                                 LimitKind::source, LimitKind::sink}) {
        out.add("bottleneck", "1 for the limit that has held the run back lately.",
                own + out.label("limit", to_string(kind)),
                bottleneck && bottleneck->stage == stage.name && bottleneck->limit == kind);
    }
}

}  // namespace

}  // namespace weirline::observe

std::string weirline::to_prometheus(const Report& report, const std::string& pipeline,
                                    const ReportFormat& format) {
    observe::Exposition out(pipeline, format);
    const ItemCounts& items = report.items;
    out.add("run_seconds", "The time since the run began.", "", report.seconds);
    out.add("items_read_total", "Items read.", "", items.read);
    for (const auto& [outcome, count] :
         {std::pair{"ok", items.ok}, {"failed", items.failed}, {"skipped", items.skipped}})
        out.add("items_total", "Items that have ended.", out.label("outcome", outcome), count);
    out.add("items_pending", "Items under way.", "", items.pending);
    if (report.expected_items)
        out.add("items_expected", "About how many items there are in all.", "", *report.expected_items);
    out.add("memory_bytes", "Bytes that items and calls hold.", "", report.memory.now);
    out.add("memory_budget_bytes", "The budget for them.", "", report.memory.budget);
    for (const StageReport& stage : report.stages) add_stage(out, stage, report.recent_bottleneck);
    for (const LimitReport& limit : report.limits) {
        const std::string own = out.label("name", limit.name);
        out.add("limit_calls", "Calls under way, over all keys.", own, limit.calls);
        out.add("limit_keys", "Keys that the limit remembers.", own, limit.keys);
        out.add("limit_waited_seconds_total", "The time that stages have waited for it.", own,
                limit.waited_seconds);
        if (limit.quota) out.add("limit_quota_left", "What may still be spent.", own, limit.quota->left());
        if (!limit.has_breaker) continue;
        out.add("limit_open_breakers", "Keys whose breaker is open.", own, limit.open_breakers);
        out.add("limit_breaker_openings_total", "Times that a breaker has opened.", own,
                limit.breaker_openings);
    }
    return out.text();
}
