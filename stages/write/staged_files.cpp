#include "write/staged_files.hpp"

#include "support/compression.hpp"

#include <weirline/error.hpp>
#include <weirline/text.hpp>

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <fstream>

namespace weirline::stages {
namespace {

namespace fs = std::filesystem;

// A name that the file system refuses is one record's fault. A full or broken disk is the run's.
[[noreturn]] void fail_to_write(const fs::path& path, int cause) {
    const bool bad_name = cause == ENAMETOOLONG || cause == ENOTDIR || cause == EISDIR || cause == EEXIST ||
                          cause == EILSEQ || cause == EINVAL;
    errno = cause;
    throw StageError("io", describe_errno("write", path.string()),
                     bad_name ? Severity::permanent : Severity::fatal);
}

// A source that cannot be read fails its record, and leaves no part of a copy to be published.
void copy_unread(const std::string& source, const fs::path& target, const fs::path& shown) {
    std::ifstream from(source, std::ios::binary);
    if (!from) throw StageError("io", describe_errno("read", source));
    std::ofstream to(target, std::ios::binary);
    std::string block(kibibytes(256).count, '\0');
    while (from && to) to.write(block.data(), from.read(block.data(), std::ssize(block)).gcount());
    if (!to.flush()) fail_to_write(shown, errno);
    if (!from.bad()) return;
    const std::string message = describe_errno("read", source);
    fs::remove(target);
    throw StageError("io", message);
}

}  // namespace

StagedFiles::StagedFiles(const FilesSettings& settings, const Path& staging, Path fresh, Path ready,
                         Notes& notes)
    : settings_(settings),
      folder_(settings.path.folder()),
      fresh_(std::move(fresh)),
      ready_(std::move(ready)),
      notes_(notes) {
    std::error_code problem;
    fs::create_directories(staging, problem);
    if (problem) fail_to_write(staging.parent_path(), problem.value());
    lock_ = FileDescriptor(::open(staging.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
    if (!lock_) fail_to_write(staging, errno);
    if (::flock(lock_.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
        throw StageError("io", "another run is writing " + staging.string());
}

void StagedFiles::move(const Path& from, const Path& to) {
    const std::lock_guard lock(mutex_);
    if (!fs::exists(from)) return;
    if (to.has_parent_path()) fs::create_directories(to.parent_path());
    fs::rename(from, to);
}

void StagedFiles::move_all(const Path& from, const Path& to) {
    if (!fs::exists(from)) return;
    for (const fs::directory_entry& entry : fs::recursive_directory_iterator(from)) {
        if (!entry.is_directory()) move(entry.path(), to / entry.path().lexically_relative(from));
    }
}

void StagedFiles::sync() const {
    if (::syncfs(lock_.get()) != 0) fail_to_write(fresh_, errno);
}

std::string StagedFiles::text_of(const Record& record, const std::string& name) const {
    if (settings_.field) return to_text(record.at(*settings_.field));
    std::string text;
    if (content_extension(name) == "json") {
        append_json(text, record);
        return text + '\n';
    }
    if (const Json* field = record.find("text")) return to_text(*field);
    throw StageError("missing_field",
                     "the record has no body and no \"text\"; name what to write in \"field\"");
}

std::string StagedFiles::write(const Record& record) {
    std::string name = settings_.path.render_path(record);
    // A body goes out as it came, whatever the file is called.
    const bool writes_body = record.body && !settings_.field;
    std::string text = writes_body ? "" : text_of(record, name);
    if (const auto compressor = Compressor::make(writes_body ? Compression::none : compression_of(name))) {
        compressor->add(std::exchange(text, {}), true, text);
    }

    const std::lock_guard lock(mutex_);
    if (!is_free(name)) return {};
    std::error_code problem;
    fs::create_directories((fresh_ / name).parent_path(), problem);
    if (problem) fail_to_write(folder_ / name, problem.value());
    if (writes_body && record.body->unread) {
        copy_unread(record.body->name, fresh_ / name, folder_ / name);
        return name;
    }
    std::ofstream file(fresh_ / name, std::ios::binary);
    if (!(file << (writes_body ? record.body->loaded : text) << std::flush))
        fail_to_write(folder_ / name, errno);
    return name;
}

bool StagedFiles::is_free(const std::string& name) const {
    std::error_code problem;
    const fs::file_status status = fs::symlink_status(folder_ / name, problem);
    if (fs::is_directory(status)) fail_to_write(folder_ / name, EISDIR);
    if (problem && problem.value() != ENOENT) fail_to_write(folder_ / name, problem.value());
    if (settings_.exists == IfExists::replace ||
        (!fs::exists(status) && !fs::exists(fresh_ / name, problem) && !fs::exists(ready_ / name, problem)))
        return true;
    if (settings_.exists == IfExists::fail) {
        throw StageError("exists",
                         (folder_ / name).string() + " exists already; set \"exists\" to skip or replace");
    }
    notes_.count("files skipped because they exist", 1);
    return false;
}

}  // namespace weirline::stages
