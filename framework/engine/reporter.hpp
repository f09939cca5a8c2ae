#pragma once

#include "dataflow.hpp"

namespace weirline::engine {

// Makes a run's reports, for any thread. It keeps two earlier readings, to tell the present from the past.
class Reporter {
public:
    // Without `explains`, a report has no rows for the stages.
    Reporter(const Dataflow& flow, std::size_t shards, bool explains);

    Report report();

private:
    void add_rows(Report& report) const;
    std::optional<std::uint64_t> expected_items(std::uint64_t read) const;
    observe::Readings readings() const;

    const Dataflow& flow_;
    const std::size_t shards_;
    const bool explains_;
    const double cpu_at_start_;
    std::mutex mutex_;
    observe::Readings older_;
    observe::Readings newer_;
};

}  // namespace weirline::engine
