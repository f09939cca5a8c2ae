#include "read/file_walk.hpp"

#include <weirline/error.hpp>
#include <weirline/growing_file.hpp>

#include <fnmatch.h>

#include <algorithm>

namespace weirline::stages {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t most_entries_in_a_folder = 10'000'000;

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
    to_visit_.push_back({start_, 0});
}

std::optional<std::string> FileWalk::next() {
    while (!to_visit_.empty()) {
        const Visit visit = std::move(to_visit_.back());
        to_visit_.pop_back();
        if (target_ == Target::one_file) return visit.path;
        if (visit.part < parts_.size()) {
            expand(visit);
            continue;
        }
        // A broken link is returned, so that it fails in the open.
        std::error_code broken;
        const fs::file_status status = fs::status(visit.path, broken);
        if (fs::is_directory(status) || fs::is_other(status)) continue;
        if (!is_output(visit.path)) return visit.path;
        if (visit.path.extension() != OutputFile::unfinished_suffix) {
            notes_.warn(visit.path.string() + " is an output of this pipeline, so it is not read");
        }
    }
    return std::nullopt;
}

void FileWalk::expand(const Visit& visit) {
    const bool crosses = parts_[visit.part] == "**";
    const std::size_t matched = visit.part + (crosses ? 1 : 0);
    const fs::path folder = visit.path.empty() ? "." : visit.path;
    std::error_code problem;
    if (!fs::is_directory(folder, problem) || (visit.path != start_ && is_output(folder))) return;

    std::vector<Visit> found;
    for (fs::directory_iterator entry(folder, problem); !problem && entry != fs::end(entry);
         entry.increment(problem)) {
        const std::string name = entry->path().filename();
        // Office keeps a lock file beside each open document, which is hidden on Windows only.
        if (::fnmatch(parts_[matched].c_str(), name.c_str(), FNM_PERIOD) == 0 && !name.starts_with("~$"))
            found.push_back({visit.path / name, matched + 1});
        if (std::error_code unknown; crosses && !name.starts_with('.') && entry->is_directory(unknown)) {
            if (entry->is_symlink(unknown)) {
                notes_.warn((visit.path / name).string() + " is a link to a folder, and is not followed");
            } else {
                found.push_back({visit.path / name, visit.part});
            }
        }
        if (found.size() > most_entries_in_a_folder)
            problem = std::make_error_code(std::errc::value_too_large);
    }
    if (problem) throw StageError("io", "cannot list " + folder.string() + ": " + problem.message());
    std::ranges::sort(found,
                      [](const Visit& a, const Visit& b) { return a.path.native() > b.path.native(); });
    to_visit_.insert(to_visit_.end(), std::move_iterator(found.begin()), std::move_iterator(found.end()));
}

bool FileWalk::is_output(const fs::path& path) const {
    std::error_code unknown;
    std::string real = fs::canonical(path, unknown);
    for (const std::string_view suffix : {OutputFile::unfinished_suffix, old_suffix}) {
        if (real.ends_with(suffix)) real.resize(real.size() - suffix.size());
    }
    return std::ranges::count(outputs_, real) > 0;
}

}  // namespace weirline::stages
