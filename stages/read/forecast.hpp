#pragma once

#include "read/file_walk.hpp"

#include <weirline/error.hpp>

namespace weirline::stages {

// Tells a source's notes how many records to expect, taking every file to hold as many as those so far.
class Forecast {
public:
    // It lists the files once more, on a walk of its own.
    Forecast(const std::vector<std::string>& paths, const std::vector<std::string>& excluded,
             const std::vector<std::string>& outputs) {
        Notes unheard;
        try {
            for (const std::string& path : paths) {
                for (FileWalk walk(path, excluded, outputs, unheard); files_ <= most_files && walk.next();)
                    ++files_;
            }
        } catch (const StageError&) {
            files_ = most_files + 1;  // The walk that reads them will report it.
        }
    }

    void begin_file() { ++begun_; }

    void note_record(double share_of_file, Notes& notes) {
        ++records_;
        if (share_of_file <= 0 || files_ > most_files) return;
        const double files_read = static_cast<double>(begun_ - 1) + share_of_file;
        notes.expect(static_cast<std::uint64_t>(static_cast<double>(records_) * static_cast<double>(files_) /
                                                files_read));
    }

private:
    // Counting more would delay the first record.
    static constexpr std::size_t most_files = 200'000;

    std::size_t files_ = 0;
    std::size_t begun_ = 0;
    std::uint64_t records_ = 0;
};

}  // namespace weirline::stages
