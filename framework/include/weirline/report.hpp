#pragma once

#include <weirline/error.hpp>

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace weirline {

enum class Status { ok, partial, failed, deadline, interrupted };

std::string_view to_string(Status status);

// Always read = ok + failed + skipped + pending. An item has failed if anything made from it has.
struct ItemCounts {
    std::uint64_t read = 0;
    std::uint64_t ok = 0;
    std::uint64_t failed = 0;
    std::uint64_t skipped = 0;
    std::uint64_t pending = 0;
};

struct ConcurrencyReport {
    std::size_t limit = 0;
    std::size_t peak = 0;
};

struct BufferReport {
    std::size_t limit = 0;
    std::size_t peak = 0;
    std::size_t bytes_limit = 0;
    std::size_t bytes_peak = 0;
};

struct MemoryReport {
    std::size_t budget = 0;
    std::size_t peak = 0;
};

struct StageReport {
    std::string name;
    std::string kind;
    std::uint64_t in = 0;
    std::uint64_t out = 0;      // For a sink, the inputs that it took without failing.
    std::uint64_t dropped = 0;  // Inputs that it made nothing of, and outputs that no branch took.
    std::uint64_t failed = 0;
    std::uint64_t retries = 0;
    ConcurrencyReport concurrency;
    BufferReport buffer;
    std::optional<Error> first_error;
    std::vector<std::string> warnings;
    std::map<std::string, std::uint64_t> counts;
};

struct Report {
    Status status = Status::ok;
    std::optional<Error> error;  // Why the status is `failed`.
    bool published = false;      // Whether the sinks were told that their outputs stand.
    double seconds = 0;
    ItemCounts items;
    // With a state or in a retry: the records in the failure file, those of earlier runs included.
    std::optional<std::uint64_t> standing_failures;
    MemoryReport memory;
    std::vector<StageReport> stages;

    // Throws std::out_of_range for an unknown name.
    const StageReport& stage(std::string_view name) const;
};

// A run did not come to its end.
class RunError : public std::runtime_error {
public:
    explicit RunError(Report report);
    const Report& report() const { return *report_; }

private:
    std::shared_ptr<const Report> report_;
};

// Throws RunError if the run has failed or has passed its deadline.
void throw_if_failed(const Report& report);

}  // namespace weirline
