#pragma once

// One line of the failure file.

#include "settings.hpp"

#include <weirline/detail/failure_file.hpp>
#include <weirline/options.hpp>
#include <weirline/record.hpp>
#include <weirline/secrets.hpp>
#include <weirline/work.hpp>

namespace weirline::state {

struct FailedRecord {
    std::uint64_t item = 0;
    Reentry at;
    Error error{};
    std::uint64_t attempts = 1;
    std::string key{};  // Its {{@key}}, where the run has such keys.
    Record record{};
    std::shared_ptr<const Postmark> postmark{};  // Its item's, beside `key`.
    // From a run without a state.
    std::optional<Job> job{};
    bool is_published = true;  // The outputs still hold the rest of that run, so a retry can add to them.
};

// The failure that a call of the failure sink has as its input, with the secrets hidden.
FailedRecord describe_failure(Call& call, const Settings& settings);
// For the large downloads of failed records. It goes with the failure file.
inline std::string failure_downloads_folder(const std::string& path) { return path + ".downloads"; }

// `body_path` is where the record's body is, if it is saved. An unread one is only named.
std::string to_line(const FailedRecord& failed, const std::string& body_path);
// The record's body is left without its bytes, and `body_path` says where they are. Throws StageError.
FailedRecord from_line(std::string_view line, JsonParser& parser, std::string& body_path);

}  // namespace weirline::state
