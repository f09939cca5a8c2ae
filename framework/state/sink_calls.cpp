#include "sink_calls.hpp"

#include <weirline/detail/run.hpp>
#include <weirline/simple_work.hpp>

namespace weirline::state {

void call_sink(const StageOptions& options, const std::stop_token& cancelled,
               const std::function<void(const std::stop_token&)>& call) {
    StageOptions policy{.timeout = options.timeout, .retry = options.retry, .priority = options.priority};
    // A limit that asks a record for its key or its cost has been paid by the records.
    for (const Limit& limit : options.limits) {
        if (!limit.is_keyed() && !limit.is_weighed()) policy.limits.push_back(limit);
    }
    // After a cancellation what has settled is still written, if that needs no waiting.
    if (cancelled.stop_requested() ||
        (!policy.timeout && policy.retry.attempts <= 1 && policy.limits.empty()))
        return call(cancelled);

    bool has_returned = false;
    std::optional<Error> failure;
    const auto give_one = [is_given = std::make_shared<bool>()](Call& source) {
        if (std::exchange(*is_given, true)) return Step::done;
        source.emit(0);
        return Step::more;
    };
    const auto make_call = [&](Call& attempt) {
        if (!has_returned) call(attempt.stop_token());
        has_returned = true;
        return Step::done;
    };
    Plan plan{.stages = {{.name = "batch",
                          .role = Role::source,
                          .shape = Shape::one_to_many,
                          .make_work = stateless_work(give_one)},
                         {.name = "commit",
                          .role = Role::sink,
                          .execution = Execution::blocking,
                          .options = policy,
                          .from = {"batch"},
                          .make_work = stateless_work(make_call)}},
              .options = {.on_failure = [&](Failure& failed) { failure = failed.error; }, .threads = 1}};
    const Report report = Run(std::move(plan)).drive(cancelled);
    if (has_returned) return;
    if (cancelled.stop_requested()) throw StageError("stopped", "writing was stopped", Severity::fatal);
    Error error = failure ? *failure : report.error.value();
    if (const std::string_view blame = R"(stage "commit": )"; error.message.starts_with(blame))
        error.message.erase(0, blame.size());
    throw StageError(std::move(error));
}

}  // namespace weirline::state
