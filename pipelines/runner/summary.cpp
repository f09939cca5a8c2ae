#include "commands.hpp"
#include "formatting.hpp"

#include <weirline/detail/tracked_item.hpp>
#include <weirline/output_file.hpp>

#include <fmt/chrono.h>
#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <ranges>

namespace weirline::runner {
namespace {

// A shorter run is mostly its start and its end.
constexpr double least_judged_seconds = 0.2;
constexpr int most_examples_shown = 3;

std::string headline(const std::string& name, const Report& report) {
    const ItemCounts& items = report.items;
    std::string line = fmt::format("{}: {} in {:.2f}s. {} read, {} ok", name, to_string(report.status),
                                   report.seconds, format_count(items.read), format_count(items.ok));
    for (const auto& [count, what] :
         {std::pair{items.failed, "failed"}, {items.skipped, "skipped"}, {items.pending, "pending"}}) {
        if (count > 0) line += fmt::format(", {} {}", format_count(count), what);
    }
    return line + ".\n";
}

std::string stage_table(const Report& report) {
    std::vector<Row> rows{{"stage", "in", "out", "dropped", "failed", "retries", "calls", "buffer", "p95"}};
    const auto of = [](std::size_t peak, std::size_t limit) {
        return limit == 0 ? "" : format_count(peak) + "/" + format_count(limit);
    };
    for (const StageReport& stage : report.stages) {
        rows.push_back({printable(stage.name), format_count(stage.in), format_count(stage.out),
                        format_count(stage.dropped), format_count(stage.failed), format_count(stage.retries),
                        of(stage.concurrency.peak, stage.concurrency.limit),
                        of(stage.buffer.peak, stage.buffer.limit),
                        stage.latency_ms.calls == 0 ? "" : format_seconds(stage.latency_ms.p95 / 1000)});
    }
    return format_table(rows, 1) + fmt::format("  Calls and buffers are peaks. Memory peaked at {} of {}.\n",
                                               format_bytes(report.memory.peak),
                                               format_bytes(report.memory.budget));
}

std::string stage_notes(const StageReport& stage, bool quiet) {
    std::string text;
    for (const auto& [what, count] : stage.counts) {
        if (quiet) break;
        text += fmt::format("{}: {} {}\n", stage.name, format_count(count), what);
        const auto examples = stage.examples.find(what);
        if (examples == stage.examples.end()) continue;
        for (const std::string& example : examples->second | std::views::take(most_examples_shown))
            text += "  " + printable(example) + '\n';
    }
    for (const std::string& warning : stage.warnings)
        text += fmt::format("warning: {}: {}\n", stage.name, warning);
    if (stage.retry && stage.retry->over_budget > 0)
        text += fmt::format("{}: the retry budget refused {} retries\n", stage.name,
                            format_count(stage.retry->over_budget));
    for (const auto& [error, count] : stage.failures) {
        text += fmt::format(
            "{}: {} failed{} {}\n", stage.name, format_count(count),
            count > 1
                ? fmt::format(" with {}, first:",
                              error.code == 0 ? error.kind : fmt::format("{} {}", error.kind, error.code))
                : ":",
            printable(error.message));
    }
    return text;
}

// This run's own failures have been named with their stage.
std::string standing_notes(const Report& report) {
    std::string text;
    for (const StandingFailures& group : report.standing_causes) {
        const auto stage = std::ranges::find(report.stages, group.stage, &StageReport::name);
        const auto is_same = [&](const FailureGroup& own) {
            return own.first.kind == group.first.kind && own.first.code == group.first.code &&
                   own.count >= group.count;
        };
        if (stage == report.stages.end() || std::ranges::none_of(stage->failures, is_same)) {
            text += fmt::format("{}: {} with {} still stand{}{} {}\n", printable(group.stage),
                                group.count == 1 ? "1 failure" : format_count(group.count) + " failures",
                                printable(group.first.kind), group.count == 1 ? "s" : "",
                                group.count == 1 ? ":" : ", first:", printable(group.first.message));
        }
        if (group.left_input > 0) {
            text += fmt::format(
                "{}: for {} of them the item has left the input; \"weirline retry\" sends the stored record "
                "again, "
                "and \"weirline dismiss\" gives it up\n",
                printable(group.stage), format_count(group.left_input));
        }
    }
    return text;
}

std::string changes_note(const Report& report) {
    if (const auto& times = report.done_between) {
        const auto shown = [](std::chrono::system_clock::time_point time) {
            return fmt::format("{:%Y-%m-%d %H:%M}",
                               fmt::localtime(std::chrono::system_clock::to_time_t(time)));
        };
        const std::string first = shown(times->front());
        const std::string last = shown(times->back());
        return wrapped(
            fmt::format(
                R"(There was nothing to do: every item is unchanged, and was done {}. To run items again at some age, set "refresh".)",
                first == last ? "on " + first : "between " + first + " and " + last),
            0);
    }
    const ItemChanges changes = report.changes.value_or(ItemChanges());
    if (changes.replaced + changes.removed == 0 && (changes.added == 0 || report.items.skipped == 0))
        return {};
    return fmt::format("Items in the outputs: {} added, {} replaced, {} removed.\n",
                       format_count(changes.added), format_count(changes.replaced),
                       format_count(changes.removed));
}

std::string shell_word(const std::string& word) {
    const auto is_plain = [](char letter) {
        return std::isalnum(static_cast<unsigned char>(letter)) != 0 ||
               std::string_view("%+,-./:=@_").find(letter) != std::string_view::npos;
    };
    if (!word.empty() && std::ranges::all_of(word, is_plain)) return word;
    std::string quoted = "'";
    for (const char letter : word) quoted += letter == '\'' ? R"('\'')" : std::string(1, letter);
    return quoted + "'";
}

// A state has settled these items, so only `retry` runs them again.
bool has_settled_as_failed(const Pipeline& pipeline, const Report& report) {
    return !pipeline.state_folder.empty() && report.error && report.error->kind == "all_failed";
}

// What failed in a source has to be mended in the input, and `retry` leaves it.
bool is_beyond_retry(const Pipeline& pipeline, const Report& report, const RunFlags& flags) {
    if (flags.is_retry && report.items.read == 0) return true;
    std::uint64_t failed = 0;
    for (const StageReport& stage : report.stages) {
        const auto plan = std::ranges::find(pipeline.plan.stages, stage.name, &StagePlan::name);
        if (plan == pipeline.plan.stages.end() || plan->role != Role::source) continue;
        for (const FailureGroup& group : stage.failures)
            failed += group.first.kind == whole_record_withheld ? 0 : group.count;
    }
    return failed == report.standing_failures.value_or(report.items.failed);
}

// The same command would end in the same way, and the summary already has the way out.
bool would_be_refused_again(const Report& report) {
    const auto is_spent_for_good = [&](const LimitReport& limit) {
        return limit.name == report.spent_limit && limit.quota && !limit.quota->renews_at;
    };
    return (report.status == Status::failed && report.items.read == 0) ||
           (report.status == Status::quota && std::ranges::any_of(report.limits, is_spent_for_good));
}

std::string kept_work_notes(const Pipeline& pipeline, const Report& report, const RunFlags& flags) {
    std::string text;
    if (!flags.is_trial && report.standing_failures.value_or(report.items.failed) > 0)
        text += fmt::format("The failed records are in {}.\n", pipeline.failure_path);
    if (flags.is_retry && pipeline.plan.options.policy == FailurePolicy::partial && report.items.read > 0 &&
        report.items.failed == report.items.read)
        text +=
            fmt::format("They all failed again. Mend the cause, or give them up with: weirline dismiss {}\n",
                        job_arguments(pipeline, flags));
    if (!pipeline.state_folder.empty() && !report.published && report.items.read > 0 &&
        report.status != Status::partial && !has_settled_as_failed(pipeline, report) &&
        !report.has_failed_rebuild)
        text += fmt::format("What is done is kept in {}, and {} goes on from there.\n", pipeline.state_folder,
                            flags.is_fresh ? "a run without --fresh" : "the same command");
    return text;
}

std::string next_command(const Pipeline& pipeline, const Report& report, const RunFlags& flags) {
    const std::string job = job_arguments(pipeline, flags);
    if (report.has_failed_rebuild) return "run " + job + " --fresh";
    const bool has_ended = report.status == Status::ok || report.status == Status::partial ||
                           has_settled_as_failed(pipeline, report);
    if (flags.is_trial || !has_ended) return "run " + job;
    const auto& causes = report.standing_causes;
    const bool run_mends = !causes.empty() && std::ranges::all_of(causes, &StandingFailures::is_tried_again);
    if (report.standing_failures.value_or(report.items.failed) > 0)
        return (run_mends || is_beyond_retry(pipeline, report, flags) ? "run " : "retry ") + job;
    if (!OutputFile::is_direct(flags.report_path) && !flags.report_path.empty())
        return "why " + shell_word(flags.report_path);
    // This one lists the bounds that the advice speaks of.
    return (pipeline.state_folder.empty() ? "check " : "status ") + job;
}

}  // namespace

std::string job_arguments(const Pipeline& pipeline, const RunFlags& flags) {
    std::string job = shell_word(flags.file) + (flags.shard.empty() ? "" : " --shard " + flags.shard);
    for (const std::string& setting : flags.settings)
        job += " --set " + shell_word(pipeline.facts->secrets.hide(setting));
    return job;
}

std::string summarise(const Pipeline& pipeline, const Report& report, const RunFlags& flags) {
    const bool quiet = flags.quiet;
    std::string text;
    if (!quiet || report.status != Status::ok) text += headline(pipeline.plan.name, report);
    if (!quiet && report.items.read > 0) text += stage_table(report);
    const bool has_failed = report.status == Status::failed;
    if (!quiet && !flags.is_trial && !has_failed && report.bottleneck &&
        report.seconds >= least_judged_seconds)
        text += wrapped("Bottleneck: " + pipeline.facts->secrets.hide(report.bottleneck->advice), 0);
    for (const LimitReport& limit : report.limits) {
        const bool has_stopped = report.status == Status::quota && limit.name == report.spent_limit;
        if (limit.quota && (!quiet || has_stopped))
            text +=
                fmt::format("{}: its quota has {}{}\n", limit.name, describe_quota(*limit.quota),
                            !has_stopped             ? ""
                            : limit.quota->renews_at ? ", too little for the next call"
                                                     : ", too little for the next call; raise it to go on");
        if (limit.breaker_openings > 0)
            text += fmt::format("{}: its breaker opened {} time{}\n", limit.name, limit.breaker_openings,
                                limit.breaker_openings == 1 ? "" : "s");
    }
    for (const StageReport& stage : report.stages) text += stage_notes(stage, quiet);
    text += standing_notes(report);
    if (!quiet) text += changes_note(report);
    for (const std::string& notice : report.notices) text += printable(notice) + '\n';
    text += kept_work_notes(pipeline, report, flags);
    if (report.status == Status::deadline)
        text +=
            fmt::format("error: the deadline of {} has passed\n", to_string(*pipeline.plan.options.deadline));
    if (report.error) text += fmt::format("error: {}\n", report.error->message);
    if (!quiet && flags.is_trial) text += "This was a trial, which has touched no output or state.\n";
    if (!quiet && !would_be_refused_again(report))
        text += fmt::format("Next: weirline {}\n", next_command(pipeline, report, flags));
    return pipeline.facts->secrets.hide(std::move(text));
}

}  // namespace weirline::runner
