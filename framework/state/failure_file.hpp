#pragma once

#include "failure_io.hpp"
#include "settings.hpp"

namespace weirline::state {

// One job's lines in the failure file of runs without a state. The lines of other jobs stay.
class JobFailures {
public:
    explicit JobFailures(const Settings& settings);

    // For a retry: gives the lines to send back in, and throws if their outputs are not this run's.
    void read(const std::function<void(FailedRecord)>& take);

    void add(FailedRecord failed);
    // In a run that may never end, puts it into the present file at once, until replace() writes that anew.
    void show(FailedRecord failed) const;
    // What was added takes the place of the job's earlier lines, however the run ends.
    void replace();
    // Notes whether the outputs stand. If they do, a job without failures loses its earlier lines.
    void conclude(bool published);

private:
    bool is_own(const FailedRecord& failed) const { return !failed.job || failed.job == job_; }
    void choose_job();
    void each_stored(const std::function<void(FailedRecord)>& take) const;

    const Settings& settings_;
    Job job_;
    FailureWriter writer_;
};

// The failure work of a run without a state.
WorkFactory failure_file(Settings settings);

}  // namespace weirline::state
