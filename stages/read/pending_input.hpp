#pragma once

#include "lib/tables/record_reader.hpp"
#include "read/input_file.hpp"

#include <weirline/work.hpp>

#include <map>
#include <mutex>

namespace weirline::stages {

// True of a pipe, a socket or a terminal, also as standard input ("-").
bool reading_consumes(const std::string& path);

// What a source has taken from a pipe, and the run has not finished. If the run ends early, keep() saves that
// in the input's own format, so that the same pipeline can read it.
class PendingInput {
public:
    struct Rows {
        std::shared_ptr<InputFile> file;
        std::shared_ptr<RecordReader> reader;
        std::string extension;
        std::size_t header_line = 1;
    };

    PendingInput(std::string stage, Notes& notes, bool has_state)
        : stage_(std::move(stage)), notes_(notes), has_state_(has_state) {}

    // The source calls one of these for each item that it gives, failures included.
    void add(Line row);
    void add(std::shared_ptr<const Body> whole_input);
    void end_in_failure();

    // These say where to find what is in no item yet.
    void watch(Rows rows) { rows_ = std::move(rows); }
    void set_unfinished_body(std::string bytes) { unfinished_ = std::move(bytes); }

    // Any thread may call.
    void settle(const Settlement& settlement) noexcept;

    // Once the source has had its last step. Warns with the file's name.
    void keep();
    // Counts the rows that the source never gave as pending.
    void amend(Report& report) const noexcept;

private:
    void take_read_ahead();
    std::string text() const;
    std::string describe() const;

    const std::string stage_;
    Notes& notes_;
    const bool has_state_;
    std::optional<Rows> rows_;
    std::string unfinished_;  // The beginning of a row, or of the whole input.
    std::uint64_t taken_ = 0;

    std::mutex mutex_;
    std::map<std::uint64_t, std::string> unsettled_;  // The text of each row, by its item's number.
    std::shared_ptr<const Body> whole_input_;
};

}  // namespace weirline::stages
