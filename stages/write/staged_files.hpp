#pragma once

#include <weirline/database.hpp>
#include <weirline/output_file.hpp>
#include <weirline/sink.hpp>
#include <weirline/template.hpp>

#include <filesystem>
#include <mutex>

namespace weirline::stages {

enum class IfExists { fail, skip, replace };

struct FilesSettings {
    Template path;
    std::optional<FieldPath> field;
    IfExists exists = IfExists::fail;
    bool is_log = false;
    std::string staging;  // A folder beside the files, where they wait until they are published.
};

// Writes each record's file where nobody sees it. Its entry only says where that is. Any thread may call.
class StagedFiles {
public:
    using Path = std::filesystem::path;

    struct Staged {
        Path path;
        std::string name;  // Below the output folder.
    };

    // Makes and locks the staging folder. `may_replace` says whether a file that is there is this sink's own.
    StagedFiles(const FilesSettings& settings, const Recovery& recovery,
                std::function<bool(const std::string& name)> may_replace);

    // Where the files of a state, or those of all runs without one, wait.
    static Path area_of(const FilesSettings& settings, const Recovery& recovery);

    void write(const Record& record, Entry& entry);
    // Fails the record, or counts it as skipped.
    void collide(std::string_view name) const;
    Staged staged_by(std::string_view entry) const;
    // Makes all that has been written or renamed survive a crash.
    void sync() const;

private:
    std::string text_of(const Record& record, const std::string& name) const;
    // The folder below the area that the file goes into, or nothing if the name is taken.
    std::optional<std::string> claim(const std::string& name, const Entry& entry);

    const FilesSettings& settings_;
    const Path folder_;
    const Path area_;
    const bool outlasts_run_;
    const std::string run_;  // Files of earlier runs may still wait.
    Notes& notes_;
    const std::function<bool(const std::string&)> may_replace_;
    FileDescriptor lock_;
    std::mutex mutex_;
    Database claims_{""};
    std::uint64_t repeats_ = 0;
};

}  // namespace weirline::stages
