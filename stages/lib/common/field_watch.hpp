#pragma once

#include <weirline/notes.hpp>
#include <weirline/record.hpp>

#include <atomic>
#include <deque>

namespace weirline::stages {

// Finds the fields that an option names and no record has. One record may lack a field, but if all do, the
// name is probably misspelt.
class FieldWatch {
public:
    FieldWatch(std::string option, const std::vector<FieldPath>& fields)
        : option_(std::move(option)), fields_(fields.begin(), fields.end()) {}

    // Any thread may call.
    void see(const Record& record);
    // After the last record.
    void warn(Notes& notes) const;

private:
    struct Watched {
        explicit Watched(FieldPath named) : path(std::move(named)) {}

        const FieldPath path;
        std::atomic<bool> was_found = false;
        std::atomic<bool> was_missed = false;
        std::string hint;  // From the first record that lacked it.
    };

    const std::string option_;
    std::deque<Watched> fields_;
};

}  // namespace weirline::stages
