#pragma once

#include "failed_record.hpp"

#include <weirline/output_file.hpp>

namespace weirline::state {

// Replaces the failure file and its bodies.
class FailureWriter {
public:
    explicit FailureWriter(std::string path);

    void add(const FailedRecord& failed);
    // Does nothing unless something was added.
    void replace();
    // Does nothing if something was added.
    void remove();

private:
    std::string save_body(const std::shared_ptr<const Body>& body);

    const std::string path_;
    const std::string bodies_;
    const std::string unfinished_bodies_;
    std::optional<OutputFile> file_;
    std::map<std::weak_ptr<const Body>, std::size_t, std::owner_less<>> saved_;  // With each one's number.
    std::uint64_t bodies_written_ = 0;
};

// Calls `take` with each line of a failure file, body included. Its errors name the line.
void read_failure_file(const std::string& path, const std::function<void(FailedRecord)>& take);

}  // namespace weirline::state
