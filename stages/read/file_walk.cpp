#include "read/file_walk.hpp"

#include <weirline/error.hpp>
#include <weirline/growing_file.hpp>

#include <fnmatch.h>

#include <algorithm>

namespace weirline::stages {
namespace {

namespace fs = std::filesystem;

// The output that a file belongs to, if it is unfinished or old.
std::string_view without_suffix(std::string_view path) {
    for (const std::string_view suffix : {OutputFile::unfinished_suffix, old_suffix}) {
        if (path.ends_with(suffix)) path.remove_suffix(suffix.size());
    }
    return path;
}

bool has_wildcard(const std::string& text) { return text.find_first_of("*?[") != std::string::npos; }

}  // namespace

FileWalk::FileWalk(const std::string& path, const std::vector<std::string>& excluded,
                   const std::vector<std::string>& outputs, Notes& notes)
    : excluded_(excluded), outputs_(outputs), notes_(notes) {
    std::error_code missing;
    const fs::file_status status =
        path == "-" ? fs::file_status(fs::file_type::fifo) : fs::status(path, missing);
    start_ = path;
    if (fs::is_directory(status)) {
        target_ = Target::folder;
        parts_ = {"**"};
    } else if (!fs::exists(status) && has_wildcard(path)) {
        target_ = Target::glob;
        start_.clear();
        for (const fs::path& part : fs::path(path)) {
            if (parts_.empty() && !has_wildcard(part)) {
                start_ /= part;
            } else if (parts_.empty() || part != "**" || parts_.back() != "**") {
                parts_.push_back(part);
            }
        }
    } else if (!fs::exists(status)) {
        throw StageError("io", "cannot open " + path + ": " + missing.message());
    }
    if (!parts_.empty() && parts_.back() == "**") parts_.emplace_back("*");
}

std::optional<std::string> FileWalk::next() {
    if (ahead_) return std::exchange(ahead_, std::nullopt);
    if (!std::exchange(has_begun_, true)) {
        if (target_ == Target::one_file)
            return is_excluded(start_) ? std::nullopt : std::optional(start_.string());
        expand({start_, 0});
    }
    while (!folders_.empty()) {
        std::optional<SortedNames::Entry> entry;
        try {
            entry = folders_.back().entries.next();
        } catch (const StageError&) {
            folders_.pop_back();
            throw;
        }
        if (!entry) {
            folders_.pop_back();
            continue;
        }
        // Kept as text, since splitting each path into parts would take as long as reading a small file.
        const std::string& folder = folders_.back().path.native();
        std::string path = folder + (folder.empty() || folder.ends_with('/') ? "" : "/") + entry->name;
        if (is_excluded(path)) continue;
        if (entry->part < parts_.size()) {
            if (!entry->is_plain_file) expand({path, entry->part});
        } else if ((entry->is_plain_file && !is_named_like_output(entry->name)) || is_wanted(path)) {
            return path;
        }
    }
    return std::nullopt;
}

bool FileWalk::is_named_like_output(std::string_view name) const {
    name = without_suffix(name);
    return std::ranges::any_of(
        outputs_, [&](std::string_view output) { return output.substr(output.rfind('/') + 1) == name; });
}

// A glob matches a path's last names, as many as it has. A folder that matches is not entered.
bool FileWalk::is_excluded(const std::string& path) const {
    for (std::string glob : excluded_) {
        while (glob.starts_with("**/") || glob.starts_with("./")) glob.erase(0, glob.find('/') + 1);
        if (glob.ends_with('/')) glob.pop_back();
        const int flags = glob.find("**") == std::string::npos ? FNM_PATHNAME : 0;
        // Between two slashes, ** also stands for no folder.
        std::string direct = glob;
        if (const std::size_t at = direct.find("/**/"); at != std::string::npos) direct.erase(at, 3);
        for (std::size_t start = 0; start < path.size();
             start = std::min(path.find('/', start), path.size()) + 1) {
            if (::fnmatch(glob.c_str(), &path[start], flags) == 0 ||
                ::fnmatch(direct.c_str(), &path[start], flags) == 0)
                return true;
        }
    }
    return false;
}

bool FileWalk::is_wanted(const fs::path& path) const {
    // A broken link is wanted, so that it fails in the open.
    std::error_code broken;
    const fs::file_status status = fs::status(path, broken);
    if (fs::is_directory(status) || fs::is_other(status)) return false;
    if (!is_output(path)) return true;
    if (path.extension() != OutputFile::unfinished_suffix)
        notes_.warn(path.string() + " is an output of this pipeline, so it is not read");
    return false;
}

void FileWalk::expand(const Visit& visit) {
    const bool crosses = parts_[visit.part] == "**";
    const std::size_t matched = visit.part + (crosses ? 1 : 0);
    const fs::path folder = visit.path.empty() ? "." : visit.path;
    std::error_code problem;
    if (!fs::is_directory(folder, problem) || (visit.path != start_ && is_output(folder))) return;

    Folder found{visit.path};
    for (fs::directory_iterator entry(folder, problem); !problem && entry != fs::end(entry);
         entry.increment(problem)) {
        const std::string& whole = entry->path().native();
        const std::string name = whole.substr(whole.rfind('/') + 1);
        std::error_code unknown;
        // Office keeps a lock file beside each open document, which is hidden on Windows only.
        if (::fnmatch(parts_[matched].c_str(), name.c_str(), FNM_PERIOD) == 0 && !name.starts_with("~$"))
            found.entries.add(
                {name, matched + 1, !entry->is_symlink(unknown) && entry->is_regular_file(unknown)});
        if (crosses && !name.starts_with('.') && entry->is_directory(unknown)) {
            if (entry->is_symlink(unknown)) {
                notes_.warn((visit.path / name).string() + " is a link to a folder, and is not followed");
            } else {
                found.entries.add({name, visit.part});
            }
        }
    }
    if (problem) throw StageError("io", "cannot list " + folder.string() + ": " + problem.message());
    folders_.push_back(std::move(found));
}

bool FileWalk::is_output(const fs::path& path) const {
    std::error_code unknown;
    return std::ranges::count(outputs_, without_suffix(fs::canonical(path, unknown).native())) > 0;
}

}  // namespace weirline::stages
