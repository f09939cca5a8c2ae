#include "live_frame.hpp"

#include "formatting.hpp"

#include <weirline/text.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

namespace weirline::runner {
namespace {

enum class Tint { none = 0, bold = 1, dim = 2, red = 31, green = 32, yellow = 33, magenta = 35, cyan = 36 };

constexpr std::size_t narrowest_bar = 6;
constexpr std::size_t widest_bar = 30;
// All of a row but its name and its bar.
constexpr std::size_t fixed_columns = 57;
constexpr std::size_t detail_columns = 22;

template <class Number>
std::string brief(Number number) {
    const auto value = static_cast<double>(number);
    return value >= static_cast<double>(no_bound) ? "inf" : format_short(value);
}

double share_of(std::size_t part, std::size_t whole) {
    return whole == 0 ? 0 : static_cast<double>(part) / static_cast<double>(whole);
}

std::uint64_t items_ended(const Report& report) { return report.items.read - report.items.pending; }

std::string describe_progress(const Moment& moment) {
    const Report& report = moment.report;
    std::string text = format_count(items_ended(report));
    text += report.expected_items ? " of " + format_count(*report.expected_items) : " done";
    if (report.items.failed > 0) text += ", " + format_count(report.items.failed) + " failed";
    text += ", " + format_seconds(std::max(report.seconds, 0.001));
    return moment.seconds_left
               ? text + ", " + format_seconds(std::max(std::round(*moment.seconds_left), 1.0)) + " left"
               : text;
}

std::string describe_memory(const MemoryReport& memory) {
    return format_bytes(memory.now) + " of " + format_bytes(memory.budget);
}

// A line that stops at the screen's edge.
class Line {
public:
    explicit Line(const Screen& screen) : screen_(screen), room_(screen.columns - 1) {}

    Line& add(std::string_view words, Tint tint = Tint::none) {
        const std::string part = fmt::format("{:.{}}", printable(std::string(words)), room_);
        room_ -= std::min(room_, width_of(part));
        text_ += screen_.has_colour && tint != Tint::none
                     ? fmt::format("\x1b[{}m{}\x1b[0m", static_cast<int>(tint), part)
                     : part;
        return *this;
    }

    Line& add_bar(double share, std::size_t width, Tint tint) {
        // Only what is empty or full looks so.
        const auto cells =
            static_cast<std::size_t>(std::lround(std::clamp(share, 0.0, 1.0) * static_cast<double>(width)));
        const std::size_t filled =
            std::clamp<std::size_t>(cells, share > 0 ? 1 : 0, share < 1 ? width - 1 : width);
        add(screen_.has_unicode ? fmt::format("{:█<{}}", "", filled) : std::string(filled, '#'), tint);
        return add(screen_.has_unicode ? fmt::format("{:░<{}}", "", width - filled)
                                       : std::string(width - filled, '.'),
                   Tint::dim);
    }

    const std::string& text() const { return text_; }

private:
    // fmt knows which characters take two columns.
    static std::size_t width_of(const std::string& text) {
        const std::size_t more_than_enough = 2 * text.size();
        return more_than_enough - (fmt::formatted_size("{:<{}}", text, more_than_enough) - text.size());
    }

    const Screen& screen_;
    std::size_t room_;
    std::string text_;
};

struct Columns {
    std::size_t name = 5;
    std::size_t bar = narrowest_bar;
    bool has_details = false;
};

Columns columns_for(const Report& report, const Screen& screen) {
    Columns columns;
    for (const StageReport& stage : report.stages)
        columns.name = std::max(columns.name, count_code_points(stage.name));
    std::size_t free = std::max(screen.columns, fixed_columns + narrowest_bar + 6) - 1 - fixed_columns;
    columns.name = std::min(columns.name, free - narrowest_bar);
    free -= columns.name;
    columns.has_details = free >= detail_columns + 2 * narrowest_bar;
    columns.bar = std::min(free - (columns.has_details ? detail_columns : 0), widest_bar);
    return columns;
}

std::string stage_row(const StageReport& stage, const Columns& columns, bool binds, const Screen& screen) {
    constexpr std::array tints{Tint::green, Tint::dim, Tint::yellow, Tint::magenta, Tint::dim};
    const BufferReport& buffer = stage.buffer;
    Line line(screen);
    line.add(fmt::format("{}{:<{}.{}} ", binds ? '>' : ' ', stage.name, columns.name, columns.name),
             binds ? Tint::bold : Tint::none);
    line.add(fmt::format("{:<9}", to_string(stage.activity)),
             tints.at(static_cast<std::size_t>(stage.activity)));
    line.add(fmt::format("{:>10} ", brief(stage.concurrency.now) + "/" + brief(stage.concurrency.limit)));
    if (buffer.limit == 0) {
        line.add(std::string(columns.bar + 10, ' '));
    } else {
        const double fill =
            std::max(share_of(buffer.now, buffer.limit), share_of(buffer.bytes_now, buffer.bytes_limit));
        line.add_bar(fill, columns.bar, fill >= 1 ? Tint::yellow : Tint::cyan)
            .add(fmt::format(" {:<9}", brief(buffer.now) + "/" + brief(buffer.limit)));
    }
    line.add(fmt::format("{:>6}{:>7}{:>6}", brief(stage.out_a_second),
                         stage.latency_ms.calls == 0 ? "" : format_seconds(stage.latency_ms.p95 / 1000),
                         brief(stage.retries)));
    line.add(fmt::format("{:>6}", brief(stage.failed)), stage.failed > 0 ? Tint::red : Tint::none);
    if (columns.has_details)
        line.add(fmt::format("{:>7}{:>7}{:>8}", brief(stage.in), brief(stage.out), brief(stage.dropped)));
    return line.text();
}

std::string bottleneck_line(const Report& report, const Screen& screen) {
    Line line(screen);
    line.add("bottleneck ", Tint::dim);
    const std::optional<Bottleneck>& found = report.recent_bottleneck;
    if (!found) return line.text();
    line.add(to_string(*found), Tint::bold).add(", " + format_share(found->share) + " in use");
    if (found->suggested) {
        const std::string value =
            found->limit == LimitKind::memory
                ? format_bytes(static_cast<std::size_t>(*found->suggested))
                : brief(*found->suggested) + (found->limit == LimitKind::rate ? "/s" : "");
        line.add(fmt::format("; {} would give {:.1f}x", value, found->predicted_speedup));
    }
    return line.text();
}

}  // namespace

std::vector<std::string> live_frame(const Moment& moment, const Screen& screen) {
    const Report& report = moment.report;
    const std::size_t bar = std::clamp(screen.columns / 5, narrowest_bar, widest_bar);
    Line progress(screen);
    progress.add(fmt::format("{:<10.20} ", moment.name), Tint::bold);
    if (report.expected_items)
        progress.add_bar(share_of(items_ended(report), *report.expected_items), bar, Tint::green).add(" ");
    Line memory(screen);
    memory.add("memory     ", Tint::dim)
        .add_bar(share_of(report.memory.now, report.memory.budget), bar, Tint::cyan)
        .add(" " + describe_memory(report.memory));
    for (const LimitReport& limit : report.limits) {
        if (limit.open_breakers > 0) memory.add("  breaker of " + limit.name + " open", Tint::red);
        if (const auto& quota = limit.quota)
            memory.add("  " + limit.name + ": " + format_amount(quota->left()) + " left");
    }
    const Columns columns = columns_for(report, screen);
    std::vector<std::string> lines{
        progress.add(describe_progress(moment)).text(), memory.text(), bottleneck_line(report, screen), "",
        Line(screen)
            .add(fmt::format(" {:<{}} {:<9}{:>10} {:<{}}{:>6}{:>7}{:>6}{:>6}{}", "stage", columns.name,
                             "state", "calls", "buffer", columns.bar + 10, "out/s", "p95", "retry", "fail",
                             columns.has_details ? "     in    out dropped" : ""),
                 Tint::dim)
            .text()};
    for (const StageReport& stage : report.stages)
        lines.push_back(stage_row(stage, columns,
                                  report.recent_bottleneck && report.recent_bottleneck->stage == stage.name,
                                  screen));
    // A frame as tall as the screen would scroll it each time.
    if (const std::size_t most = std::max<std::size_t>(screen.rows, 3) - 1; lines.size() > most) {
        const std::size_t hidden = std::min(lines.size() - most + 1, report.stages.size());
        lines.resize(most);
        lines.back() = Line(screen).add(fmt::format(" and {} more stages", hidden), Tint::dim).text();
    }
    return lines;
}

std::string progress_line(const Moment& moment) {
    const Report& report = moment.report;
    return printable(fmt::format(
        "{}: {}; memory {}{}", moment.name, describe_progress(moment), describe_memory(report.memory),
        report.recent_bottleneck ? "; bottleneck " + to_string(*report.recent_bottleneck) : ""));
}

}  // namespace weirline::runner
