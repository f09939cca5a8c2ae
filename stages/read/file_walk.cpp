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

FileWalk::FileWalk(const std::string& path, const std::vector<std::string>& outputs, Notes& notes)
    : outputs_(outputs), notes_(notes) {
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
        if (target_ == Target::one_file) return start_;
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
        } else if (fs::path path = folders_.back().path / entry->name; entry->part < parts_.size()) {
            if (!entry->is_plain_file) expand({std::move(path), entry->part});
        } else if (is_wanted(path, entry->is_plain_file)) {
            return path;
        }
    }
    return std::nullopt;
}

bool FileWalk::is_wanted(const fs::path& path, bool is_plain_file) const {
    if (is_plain_file) {
        // Resolving every path would take longer than reading a small file.
        const std::string ending = "/" + std::string(without_suffix(path.filename().native()));
        if (std::ranges::none_of(outputs_,
                                 [&](const std::string& output) { return output.ends_with(ending); }))
            return true;
    }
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
        const std::string name = entry->path().filename();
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
