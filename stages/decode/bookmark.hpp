#pragma once

#include <weirline/record.hpp>

namespace weirline::stages {

// Tells `retry` how to get from the body of a failed part's record to that part. The body is the part
// itself if its bytes could be kept, and otherwise the nearest container whose bytes could.
struct Bookmark {
    // From `doc.retry`. Empty for a record that is not a failed part.
    static std::optional<Bookmark> of(const Record& record);
    Json to_json() const;

    std::string body_part{};           // The body's own `doc.part`.
    std::size_t depth = 0;             // How many containers are round the body.
    std::vector<std::size_t> route{};  // Which part to take, from 1, in each container on the way.
    std::size_t given = 0;             // The records and failures that the part had given already.
};

}  // namespace weirline::stages
