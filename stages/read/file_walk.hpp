#pragma once

#include "read/sorted_names.hpp"

#include <weirline/notes.hpp>

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace weirline::stages {

// Lists the files that a path stands for, in order of name and one folder at a time. The path is a
// file, "-", a folder with all that is below it, or a glob in which ** crosses folders. As in a
// shell, a wildcard does not match a name that starts with a dot.
class FileWalk {
public:
    enum class Target { one_file, folder, glob };

    // It passes over what matches a glob in `excluded`, and `outputs`, which are the run's own files,
    // resolved.
    FileWalk(const std::string& path, const std::vector<std::string>& excluded,
             const std::vector<std::string>& outputs, Notes& notes);

    Target target() const { return target_; }
    // Throws StageError for a folder that cannot be listed, and can then be asked again.
    std::optional<std::string> next();
    // Whether next() would give nothing. It throws as that does.
    bool is_at_end() { return !(ahead_ = next()); }

private:
    struct Visit {
        std::filesystem::path path;
        std::size_t part;  // The first part of the pattern that is still to be matched.
    };

    struct Folder {
        std::filesystem::path path;
        SortedNames entries{};
    };

    bool is_named_like_output(std::string_view name) const;
    bool is_excluded(const std::string& path) const;
    bool is_wanted(const std::filesystem::path& path) const;
    void expand(const Visit& visit);
    bool is_output(const std::filesystem::path& path) const;

    const std::vector<std::string>& excluded_;
    const std::vector<std::string>& outputs_;
    Notes& notes_;
    Target target_ = Target::one_file;
    std::filesystem::path start_;
    std::vector<std::string> parts_;
    bool has_begun_ = false;
    std::vector<Folder> folders_;  // From the outermost to the one that is being read.
    std::optional<std::string> ahead_;
};

}  // namespace weirline::stages
