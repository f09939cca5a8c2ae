#pragma once

#include <weirline/output_file.hpp>
#include <weirline/template.hpp>

#include <filesystem>
#include <mutex>

namespace weirline::stages {

enum class IfExists { fail, skip, replace };

struct FilesSettings {
    Template path;
    std::optional<FieldPath> field;
    IfExists exists = IfExists::fail;
    std::string staging;  // A folder beside the files, where they wait until they are published.
};

// Writes each record's file into a folder where it waits. Any thread may call.
class StagedFiles {
public:
    using Path = std::filesystem::path;

    // Makes and locks `staging`. Files go into `fresh`, and a name is also taken if it is in `ready`.
    StagedFiles(const FilesSettings& settings, const Path& staging, Path fresh, Path ready, Notes& notes);

    // Returns the name below the output folder, or nothing for a file that is skipped.
    std::string write(const Record& record);
    // Does nothing if there is no such file.
    void move(const Path& from, const Path& to);
    void move_all(const Path& from, const Path& to);
    void sync() const;

private:
    std::string text_of(const Record& record, const std::string& name) const;
    bool is_free(const std::string& name) const;

    const FilesSettings& settings_;
    const Path folder_;
    const Path fresh_;
    const Path ready_;
    Notes& notes_;
    FileDescriptor lock_;
    std::mutex mutex_;
};

}  // namespace weirline::stages
