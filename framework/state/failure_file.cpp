#include "failure_file.hpp"

#include <weirline/simple_work.hpp>

#include <algorithm>
#include <filesystem>

namespace weirline {

std::string failure_bodies_folder(const std::string& path) { return path + ".bodies"; }

}  // namespace weirline

namespace weirline::state {
namespace {

namespace fs = std::filesystem;

bool is_stored(const std::string& path) { return !OutputFile::is_direct(path) && fs::is_regular_file(path); }

[[noreturn]] void refuse(const std::string& why) { throw StageError("state", why, Severity::fatal); }

class FailureFile final : public StageWork {
public:
    explicit FailureFile(Settings settings) : settings_(std::move(settings)), failures_(settings_) {}

    std::unique_ptr<Worker> make_worker() override {
        return worker_from([this](Call& call) {
            const FailedRecord failed = describe_failure(call, settings_);
            failures_.show(failed);
            failures_.add(failed);
            return Step::done;
        });
    }

    void finish() override { failures_.replace(); }
    void publish() override { failures_.conclude(true); }
    void withhold() override { failures_.conclude(false); }

private:
    const Settings settings_;
    JobFailures failures_;
};

}  // namespace

JobFailures::JobFailures(const Settings& settings)
    : settings_(settings),
      job_(settings.job),
      writer_(settings.failure_path, Privacy::of(settings.output_paths)) {}

// A retry reads no input, so the inputs matter only to choose between jobs with the same outputs.
void JobFailures::choose_job() {
    std::optional<Job> other;
    std::optional<Job> chosen;
    bool is_ambiguous = false;
    read_failure_file(settings_.failure_path, settings_.memory, [&](const FailedRecord& failed) {
        const Job job = failed.job.value_or(job_);
        if (job.outputs != job_.outputs) {
            other = job;
        } else if (chosen != job_) {
            is_ambiguous = job != job_ && (is_ambiguous || (chosen && chosen != job));
            chosen = job;
        }
    });
    if (is_ambiguous) {
        refuse(settings_.failure_path + " has the failures of several inputs, such as " + chosen->inputs +
               "; give the --set of the run to retry");
    }
    if (!chosen && other) {
        refuse("the failures in " + settings_.failure_path + " belong to " + other->outputs +
               ", and not to " + job_.outputs + "; give the --set of that run");
    }
    job_ = chosen.value_or(job_);
}

void JobFailures::read(const std::function<void(FailedRecord)>& take) {
    choose_job();
    const bool has_output = std::ranges::any_of(settings_.output_paths, [](const std::string& path) {
        return !OutputFile::is_direct(path) && fs::exists(path) && !fs::is_empty(path);
    });
    read_failure_file(settings_.failure_path, settings_.memory, [&](FailedRecord failed) {
        if (!is_own(failed)) return;
        if (!failed.is_published && has_output) {
            refuse("the failures in " + settings_.failure_path + " are not from the run that wrote " +
                   job_.outputs + R"(, so a retry would mix two runs; use "weirline run")");
        }
        take(std::move(failed));
    });
}

void JobFailures::add(FailedRecord failed) {
    failed.job = job_;
    failed.is_published = true;
    writer_.add(failed);
}

void JobFailures::show(FailedRecord failed) const {
    if (!settings_.may_never_end || settings_.purpose == Purpose::retry ||
        OutputFile::is_direct(settings_.failure_path))
        return;
    failed.job = job_;
    failed.is_published = false;
    append_failures(settings_.failure_path, {std::move(failed)}, Privacy::of(settings_.output_paths));
}

// A file that cannot be read may hold another job's failures, so it is kept.
void JobFailures::each_stored(const std::function<void(FailedRecord)>& take) const {
    if (!is_stored(settings_.failure_path)) return;
    try {
        read_failure_file(settings_.failure_path, settings_.memory, [](const FailedRecord&) {});
    } catch (const StageError&) {
        set_aside(settings_.failure_path);
        return;
    }
    read_failure_file(settings_.failure_path, settings_.memory, take);
}

void JobFailures::replace() {
    if (writer_.is_empty()) return;
    each_stored([this](const FailedRecord& failed) {
        if (!is_own(failed)) writer_.add(failed);
    });
    writer_.replace();
}

void JobFailures::conclude(bool published) {
    const bool has_failures = !writer_.is_empty();
    if (published == has_failures) return;
    FailureWriter file(settings_.failure_path, Privacy::of(settings_.output_paths));
    each_stored([&](FailedRecord failed) {
        if (is_own(failed) && published) return;
        if (is_own(failed)) failed.is_published = false;
        file.add(failed);
    });
    file.replace();
    file.remove();
}

WorkFactory failure_file(Settings settings) {
    if (!settings.acknowledges || OutputFile::is_direct(settings.failure_path))
        return [settings = std::move(settings)] { return std::make_unique<FailureFile>(settings); };
    // An acknowledged record is nowhere else, so its line is on the disk before it settles.
    return stateless_work([settings = std::move(settings)](Call& call) {
        append_failures(settings.failure_path, {describe_failure(call, settings)}, {});
        return Step::done;
    });
}

}  // namespace weirline::state
