#pragma once

#include "failed_record.hpp"

#include <weirline/output_file.hpp>
#include <weirline/privacy.hpp>

namespace weirline::state {

// Replaces the failure file and its bodies.
class FailureWriter {
public:
    FailureWriter(std::string path, Privacy privacy);

    void add(const FailedRecord& failed);
    bool is_empty() const { return !file_; }
    // Does nothing unless something was added.
    void replace();
    // Does nothing if something was added.
    void remove();

private:
    std::string save_body(const std::shared_ptr<const Body>& body);

    const std::string path_;
    const Privacy privacy_;
    const std::string bodies_;
    const std::string unfinished_bodies_;
    std::optional<OutputFile> file_;
    std::map<std::weak_ptr<const Body>, std::size_t, std::owner_less<>> saved_;  // With each one's number.
    std::uint64_t bodies_written_ = 0;
};

// Calls `take` with each line of a failure file, body included. Its errors name the line.
void read_failure_file(const std::string& path, Bytes budget, const std::function<void(FailedRecord)>& take);

// Adds failures to a file that no run replaces, and that processes may share. They are on the disk when it
// returns.
void append_failures(const std::string& path, const std::vector<FailedRecord>& failures, Privacy privacy);

}  // namespace weirline::state
