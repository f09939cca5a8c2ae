#include "commands.hpp"
#include "event_log.hpp"
#include "formatting.hpp"
#include "metrics.hpp"
#include "progress.hpp"
#include "signals.hpp"

#include <weirline/detail/run.hpp>
#include <weirline/output_file.hpp>

#include <fmt/format.h>
#include <malloc.h>
#include <sys/resource.h>

namespace weirline::runner {
namespace {

void raise_open_file_limit() {
    if (rlimit files{}; ::getrlimit(RLIMIT_NOFILE, &files) == 0) {
        files.rlim_cur = files.rlim_max;
        ::setrlimit(RLIMIT_NOFILE, &files);
    }
}

// Left alone, glibc raises this threshold after each large body, and then keeps the freed memory.
void return_large_blocks_to_the_system() {
#ifdef M_MMAP_THRESHOLD
    ::mallopt(M_MMAP_THRESHOLD, static_cast<int>(mebibytes(1).count));
    ::mallopt(M_TRIM_THRESHOLD, static_cast<int>(mebibytes(4).count));
#endif
}

ReportFormat hiding(const Secrets& secrets, bool is_snapshot = false) {
    return {is_snapshot, [&secrets](const std::string& text) { return secrets.hide(text); }};
}

int exit_code_for(Status status, int signal) {
    switch (status) {
        case Status::ok: return exit_code::ok;
        case Status::partial: return exit_code::partial;
        case Status::deadline: return exit_code::deadline;
        case Status::interrupted: return exit_code::signal_base + signal;
        case Status::quota: return exit_code::quota;
        case Status::failed: break;
    }
    return exit_code::failed;
}

Report drive(const Pipeline& pipeline, SignalWatch& signals, const RunFlags& flags, Console& console,
             std::optional<EventLog>& log) {
    Plan plan = pipeline.plan;
    if (log) plan.options.on_event = [&log](const RunEvent& event) { log->add(event); };
    Run run(std::move(plan));
    std::optional<MetricsServer> metrics;
    if (!flags.metrics_address.empty()) {
        metrics.emplace(flags.metrics_address, [&] {
            return to_prometheus(run.snapshot(), pipeline.plan.name, hiding(pipeline.facts->secrets));
        });
    }
    ProgressDisplay display(run, pipeline, flags, console);
    const std::jthread watching = signals.watch([&](int count) {
        if (count == 1) {
            console.stop_waiting();
            run.stop();
            if (!flags.quiet && flags.progress != Progress::json)
                display.announce(
                    fmt::format("Stopping. Started items have {} to finish; signal again to cancel them.",
                                to_string(pipeline.plan.options.grace)));
        } else if (count == 2) {
            run.cancel();
        } else {
            // For a call that cannot be interrupted, such as a read from a dead network disk.
            std::_Exit(exit_code::signal_base + signals.first_signal());
        }
    });
    for (const std::string& warning : pipeline.warnings)
        console.print("warning: " + printable(pipeline.facts->secrets.hide(warning)) + '\n');
    if (metrics && !flags.quiet)
        console.print(fmt::format("Metrics are at http://{}/metrics\n", metrics->address()));
    return run.drive();
}

}  // namespace

std::string report_json(const Report& report, const Secrets& secrets, bool is_final) {
    return to_json(report, hiding(secrets, !is_final)) + '\n';
}

int run_pipeline(const Pipeline& pipeline, const RunFlags& flags) {
    raise_open_file_limit();
    return_large_blocks_to_the_system();
    // Opened first, so that a wrong path costs no work.
    std::optional<OutputFile> report_file;
    if (!flags.report_path.empty()) report_file.emplace(flags.report_path, std::stop_token());

    Console console(pipeline.plan.options.deadline);
    SignalWatch signals;
    std::optional<EventLog> log;
    if (!flags.log_path.empty()) log.emplace(flags.log_path, pipeline, console).start(flags.is_retry);
    const Report report = drive(pipeline, signals, flags, console, log);
    const Secrets& secrets = pipeline.facts->secrets;
    const int code = exit_code_for(report.status, signals.first_signal());
    const std::jthread watching = signals.watch([&](int /*count*/) { console.stop_waiting(); });
    if (log) log->end(report, code);
    log.reset();
    console.print(flags.progress == Progress::json ? report_json(report, secrets)
                                                   : printable_lines(summarise(pipeline, report, flags)));
    if (report_file) {
        std::ignore = report_file->write(report_json(report, secrets));
        report_file->publish();
    }
    return code;
}

}  // namespace weirline::runner
