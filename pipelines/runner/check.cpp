#include "commands.hpp"
#include "formatting.hpp"

#include <weirline/detail/plan_checks.hpp>
#include <weirline/detail/run.hpp>

#include <fmt/format.h>

#include <cmath>

namespace weirline::runner {
namespace {

std::size_t bounded_sum(std::size_t total, std::size_t more) { return std::min(total + more, no_bound); }

std::string format_time(const std::optional<Duration>& time) {
    return !time ? "none" : *time >= forever ? "unbounded" : to_string(*time);
}

std::string joined(const std::vector<std::string>& parts) { return fmt::to_string(fmt::join(parts, ", ")); }

std::size_t retry_queue(const StageOptions& options) {
    return may_retry(options) ? options.retry.queue.value_or(options.buffer.items) : 0;
}

std::string describe(const Retry& retry, std::size_t queue) {
    return fmt::format("{} attempts within {}, backoff {} to {}, budget {}, queue {}", retry.attempts,
                       format_time(retry.within), to_string(retry.backoff), to_string(retry.max_backoff),
                       std::isinf(retry.budget) ? "unbounded" : fmt::format("{:g}%", retry.budget * 100),
                       format_count(queue));
}

// What most stages do not have, so it has no column.
std::string describe_further_bounds(const StagePlan& stage) {
    const StageOptions& options = stage.options;
    std::string text;
    const auto add = [&](std::string_view key, const std::string& value) {
        text += fmt::format("{} {}: {}\n", stage.name, key, value);
    };
    if (options.rate) add("rate", to_string(*options.rate) + (stage.cost_of ? ", by cost" : ""));
    if (may_retry(options)) add("retry", describe(options.retry, retry_queue(options)));
    std::vector<std::string> limits;
    limits.reserve(options.limits.size());
    for (const Limit& limit : options.limits) limits.push_back(limit.options().name);
    if (!limits.empty())
        add("limit",
            joined(limits) + (options.priority == Priority::bulk ? ", as bulk" : ", as interactive"));
    if (options.footprint.fixed.count > 0) add("footprint", format_bytes(options.footprint.fixed.count));
    if (options.footprint.times_input > 0)
        add("footprint", fmt::format("{:g}x", options.footprint.times_input));
    return text;
}

std::string describe_stages(const Plan& plan) {
    std::vector<Row> rows{{"stage", "from", "concurrency", "buffer", "buffer bytes", "timeout", "ordered"}};
    std::string further;
    for (const StagePlan& stage : plan.stages) {
        if (!stage.wiring.part_of.empty() || stage.wiring.is_hidden) continue;
        const StageOptions& options = stage.options;
        const bool has_edge = stage.role != Role::source;
        rows.push_back({stage.name, joined(producers_of(stage, plan)), describe_cap(stage, plan),
                        has_edge ? format_count(options.buffer.items) : "",
                        has_edge ? format_bytes(options.buffer.bytes.count) : "",
                        format_time(options.timeout),
                        options.ordered || plan.options.ordered ? "yes" : "no"});
        further += describe_further_bounds(stage);
    }
    return format_table(rows, 2) + further;
}

std::string describe_failures(const Pipeline& pipeline) {
    const RunOptions& options = pipeline.plan.options;
    const AbortAbove& most = options.abort_above;
    return fmt::format("failures: {}, to {}{}\n", to_string(options.policy), pipeline.failure_path,
                       most.count   ? ", abort above " + format_count(*most.count)
                       : most.share ? fmt::format(", abort above {:g}%", *most.share * 100)
                                    : "");
}

std::string describe_worst_case(const Plan& plan) {
    std::size_t items = 0;
    std::size_t bytes = 0;
    for (const StagePlan& stage : plan.stages) {
        if (stage.wiring.is_hidden) continue;
        const std::size_t calls = concurrency_of(stage, core_count(plan.options));
        const bool has_edge = stage.role != Role::source;
        // A 1→N stage's slot holds its input and one output.
        const std::size_t each = stage.shape == Shape::batch                     ? stage.batch.items
                                 : stage.shape == Shape::one_to_many && has_edge ? 2
                                                                                 : 1;
        items = bounded_sum(items, calls >= no_bound / each ? no_bound : calls * each);
        if (!has_edge) continue;
        items = bounded_sum(bounded_sum(items, stage.options.buffer.items), retry_queue(stage.options));
        bytes = bounded_sum(bytes, stage.options.buffer.bytes.count);
    }
    const std::size_t memory = plan.options.memory.count;
    return fmt::format("worst case: {} items in flight, and {} in buffers; {} in all{}\n",
                       format_count(items), format_bytes(std::min(bytes, memory)), format_bytes(memory),
                       memory < no_bound ? ", plus one call for each stage" : "");
}

}  // namespace

std::vector<std::string> bounds_of(const NamedLimit& named) {
    const LimitOptions& options = named.limit.options();
    std::vector<std::string> parts;
    if (options.concurrency) parts.push_back("concurrency " + format_count(*options.concurrency));
    if (options.rate) parts.push_back("rate " + to_string(*options.rate));
    if (named.limit.is_weighed()) parts.emplace_back("by cost");
    if (options.quota)
        parts.push_back("quota " + format_amount(options.quota->amount) +
                        (options.quota->is_monthly ? "/month"
                         : options.quota->per      ? "/" + to_string(*options.quota->per)
                                                   : ""));
    if (named.limit.has_actual()) parts.emplace_back("settled by \"actual\"");
    if (const auto& breaker = options.breaker) {
        parts.push_back(fmt::format("breaker after {} with a probe every {}, giving up after {}",
                                    breaker->after, to_string(breaker->pause),
                                    format_time(breaker->give_up)));
    }
    if (options.sharing) parts.emplace_back("its rate shared with other processes");
    if (!named.per.empty()) parts.push_back("per " + named.per);
    if (parts.empty()) parts.emplace_back("Retry-After only");
    return parts;
}

std::vector<std::string> producers_of(const StagePlan& stage, const Plan& plan) {
    std::vector<std::string> names = stage.from;
    for (const StagePlan& other : plan.stages) {
        if (other.wiring.is_hidden) std::erase(names, other.name);
        if (!other.wiring.part_of.empty()) std::ranges::replace(names, other.name, other.wiring.part_of);
    }
    return names;
}

std::string describe_cap(const StagePlan& stage, const Plan& plan) {
    const bool adapts = stage.options.concurrency.rule == Concurrency::Rule::automatic &&
                        stage.role != Role::source && stage.execution != Execution::cpu;
    return (adapts ? "auto to " : "") + format_count(concurrency_of(stage, core_count(plan.options)));
}

std::string describe_bounds(const Pipeline& pipeline) {
    const Plan& plan = pipeline.plan;
    std::string text = fmt::format("{} is valid.\n{}", plan.name, describe_stages(plan));
    for (const NamedLimit& limit : pipeline.limits)
        text += fmt::format("limit {}: {}\n", limit.limit.options().name, joined(bounds_of(limit)));
    for (const NamedLimit& limit : pipeline.limits) {
        if (const auto quota = limit.limit.quota())
            text +=
                fmt::format("spending: a run can spend at most {} under {}, which has {}\n",
                            format_amount(quota->left()), limit.limit.options().name, describe_quota(*quota));
    }
    text += fmt::format("memory: {}\ndeadline: {}\ngrace: {}\n", format_bytes(plan.options.memory.count),
                        format_time(plan.options.deadline), to_string(plan.options.grace));
    if (!pipeline.state_folder.empty()) text += fmt::format("state: {}\n", pipeline.state_folder);
    text += describe_failures(pipeline) + describe_worst_case(plan);
    for (const StagePlan& stage : plan.stages) {
        for (const std::string& warning : unbounded_settings(stage))
            text += fmt::format("warning: {}: {}\n", stage.name, warning);
    }
    for (const std::string& warning : pipeline.warnings) text += fmt::format("warning: {}\n", warning);
    return pipeline.facts->secrets.hide(std::move(text));
}

}  // namespace weirline::runner
