#include "plain_text.hpp"

#include <cmath>
#include <concepts>

namespace weirline::observe {
namespace {

// A value, already written as JSON.
class Written {
public:
    using Object = std::vector<std::pair<std::string, Written>>;
    using Array = std::vector<Written>;

    Written() = default;
    Written(bool value) : text_(value ? "true" : "false") {}
    Written(std::integral auto number) : text_(std::to_string(number)) {}
    Written(double number) : text_(std::isnan(number) ? "null" : number_text(number)) {}
    Written(const char* text) : Written(std::string(text)) {}
    Written(const std::string& text) : text_("\"") {
        constexpr std::string_view hex = "0123456789abcdef";
        for (const unsigned char letter : shown_text(text, {})) {
            if (letter < ' ') text_.append("\\u00").append({hex[letter / 16], hex[letter % 16]});
            if (letter == '"' || letter == '\\') text_ += '\\';
            if (letter >= ' ') text_ += static_cast<char>(letter);
        }
        text_ += '"';
    }
    Written(const Array& elements) : text_("[") {
        for (const Written& element : elements) text_ += (text_.size() > 1 ? "," : "") + element.text_;
        text_ += ']';
    }
    Written(const Object& members) : text_("{") {
        for (const auto& [name, value] : members)
            text_ += (text_.size() > 1 ? "," : "") + Written(name).text_ + ':' + value.text_;
        text_ += '}';
    }

    const std::string& text() const { return text_; }

private:
    std::string text_ = "null";
};

constexpr int format_version = 2;

Written bound(std::size_t limit) { return limit >= no_bound ? Written("unbounded") : Written(limit); }

Written rounded(double number, int decimals = 4) {
    const double scale = std::pow(10, decimals);
    return std::isinf(number) ? Written("unbounded") : Written(std::round(number * scale) / scale);
}

class ReportWriter {
public:
    explicit ReportWriter(const ReportFormat& format) : format_(format), is_final_(!format.is_snapshot) {}

    Written run(const Report& report) const {
        const ItemCounts& items = report.items;
        Written::Object json{
            {"version", format_version},
            {"status", is_final_ ? std::string(to_string(report.status)) : "running"},
            {"seconds", rounded(report.seconds, 6)},
            {"published", report.published},
            {"items", Written::Object{{"read", items.read},
                                      {"ok", items.ok},
                                      {"failed", items.failed},
                                      {"skipped", items.skipped},
                                      {"pending", items.pending}}},
            {"memory", with_now({{"budget", bound(report.memory.budget)}, {"peak", report.memory.peak}},
                                report.memory.now)},
            {"bottleneck", bottleneck(is_final_ ? report.bottleneck : report.recent_bottleneck)}};
        if (report.expected_items && !is_final_) json.emplace_back("expected_items", *report.expected_items);
        if (report.standing_failures) json.emplace_back("standing_failures", *report.standing_failures);
        if (!report.standing_causes.empty())
            json.emplace_back("standing_causes", list(report.standing_causes, &ReportWriter::standing));
        if (const auto& changes = report.changes) {
            json.emplace_back("changes", Written::Object{{"added", changes->added},
                                                         {"replaced", changes->replaced},
                                                         {"removed", changes->removed}});
        }
        if (!report.notices.empty()) json.emplace_back("notices", list(report.notices, &ReportWriter::text));
        if (report.error) json.emplace_back("error", error(*report.error));
        json.emplace_back("limits", list(report.limits, &ReportWriter::limit));
        json.emplace_back("stages", list(report.stages, &ReportWriter::stage));
        return json;
    }

private:
    template <class T, class Write>
    Written list(const std::vector<T>& all, Write write) const {
        Written::Array json;
        json.reserve(all.size());
        for (const T& one : all) json.emplace_back((this->*write)(one));
        return json;
    }

    Written with_now(Written::Object json, std::size_t now) const {
        if (!is_final_) json.emplace_back("now", now);
        return json;
    }

    Written text(const std::string& words) const { return shown_text(words, format_); }

    Written::Object error(const Error& error) const {
        Written::Object json{{"kind", error.kind}, {"message", text(error.message)}};
        if (error.code != 0) json.emplace_back("code", error.code);
        return json;
    }

    Written failure_group(const FailureGroup& group) const {
        Written::Object json = error(group.first);
        json.emplace_back("count", group.count);
        return json;
    }

    Written standing(const StandingFailures& group) const {
        Written::Object json = error(group.first);
        json.insert(json.end(),
                    {{"stage", text(group.stage)}, {"count", group.count}, {"left_input", group.left_input}});
        return json;
    }

    Written::Object load(const LimitLoad& load) const {
        Written::Object json{{"stage", text(load.stage)},
                             {"limit", std::string(to_string(load.limit))},
                             {"share", rounded(load.share)}};
        if (!load.shared.empty()) json.emplace_back("shared", text(load.shared));
        return json;
    }

    Written bottleneck(const std::optional<Bottleneck>& found) const {
        if (!found) return {};
        Written::Object json = load(*found);
        json.emplace_back("advice", text(found->advice));
        json.emplace_back("suggested", found->suggested ? rounded(*found->suggested, 6) : Written());
        json.emplace_back("predicted_speedup", rounded(found->predicted_speedup, 2));
        json.emplace_back("next", list(found->next, &ReportWriter::load));
        return json;
    }

    Written limit(const LimitReport& limit) const {
        Written::Object json{{"name", text(limit.name)}};
        if (limit.concurrency) json.emplace_back("concurrency", *limit.concurrency);
        if (limit.rate) json.emplace_back("rate", rounded(limit.rate->a_second(), 6));
        json.emplace_back("keys", limit.keys);
        json.emplace_back("waited_seconds", rounded(limit.waited_seconds));
        if (const auto& quota = limit.quota)
            json.emplace_back(
                "quota",
                Written::Object{{"limit", quota->amount}, {"spent", quota->spent}, {"left", quota->left()}});
        if (limit.has_breaker)
            json.emplace_back("breaker", Written::Object{{"open", limit.open_breakers},
                                                         {"openings", limit.breaker_openings}});
        return with_now(std::move(json), limit.calls);
    }

    Written stage(const StageReport& stage) const {
        const LatencyReport& latency = stage.latency_ms;
        Written::Object json{{"name", text(stage.name)},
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
                             {"latency_ms", Written::Object{{"p50", rounded(latency.p50, 6)},
                                                            {"p95", rounded(latency.p95, 6)},
                                                            {"p99", rounded(latency.p99, 6)}}},
                             {"time", Written::Object{{"working", rounded(stage.time.working)},
                                                      {"starved", rounded(stage.time.starved)},
                                                      {"blocked", rounded(stage.time.blocked)},
                                                      {"throttled", rounded(stage.time.throttled)}}}};
        if (const auto& retry = stage.retry) {
            json.emplace_back("retry_queue",
                              with_now({{"limit", bound(retry->queue_limit)}, {"peak", retry->queue_peak}},
                                       retry->queue_now));
            json.emplace_back("retry_budget", Written::Object{{"share", rounded(retry->budget)},
                                                              {"refused", retry->over_budget}});
        }
        if (!is_final_) {
            json.emplace_back("activity", std::string(to_string(stage.activity)));
            json.emplace_back("out_a_second", rounded(stage.out_a_second, 2));
        }
        if (stage.first_error) json.emplace_back("first_error", error(*stage.first_error));
        if (!stage.failures.empty())
            json.emplace_back("failures", list(stage.failures, &ReportWriter::failure_group));
        if (!stage.warnings.empty()) json.emplace_back("warnings", list(stage.warnings, &ReportWriter::text));
        Written::Object counts;
        for (const auto& [what, count] : stage.counts) counts.emplace_back(what, count);
        if (!counts.empty()) json.emplace_back("counts", std::move(counts));
        Written::Object examples;
        for (const auto& [what, some] : stage.examples)
            examples.emplace_back(what, list(some, &ReportWriter::text));
        if (!examples.empty()) json.emplace_back("examples", std::move(examples));
        return json;
    }

    const ReportFormat& format_;
    const bool is_final_;
};

}  // namespace

}  // namespace weirline::observe

std::string weirline::to_json(const Report& report, const ReportFormat& format) {
    return observe::ReportWriter(format).run(report).text();
}
