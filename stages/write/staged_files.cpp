#include "write/staged_files.hpp"

#include "lib/compression/compression.hpp"

#include <weirline/digest.hpp>
#include <weirline/error.hpp>
#include <weirline/text.hpp>

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <fstream>
#include <random>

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
void copy_unread(const std::string& source, std::ofstream& to, const fs::path& target,
                 const fs::path& shown) {
    std::ifstream from(source, std::ios::binary);
    std::string block(kibibytes(256).count, '\0');
    while (from && to) to.write(block.data(), from.read(block.data(), std::ssize(block)).gcount());
    if (!to.flush()) fail_to_write(shown, errno);
    if (from.is_open() && !from.bad()) return;
    const std::string message = describe_errno("read", source);
    fs::remove(target);
    throw StageError("io", message);
}

}  // namespace

StagedFiles::StagedFiles(const FilesSettings& settings, const Recovery& recovery,
                         std::function<bool(const std::string&)> may_replace)
    : settings_(settings),
      folder_(settings.path.folder()),
      area_(area_of(settings, recovery)),
      outlasts_run_(recovery.outlasts_run),
      run_(outlasts_run_ ? std::to_string(std::random_device()()) : "files"),
      notes_(recovery.notes),
      may_replace_(std::move(may_replace)) {
    const Path staging = settings.staging;
    std::error_code problem;
    make_folders_for(staging / "any");
    fs::create_directories(staging, problem);
    if (problem) fail_to_write(staging.parent_path(), problem.value());
    lock_ = FileDescriptor(::open(staging.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
    if (!lock_) fail_to_write(staging, errno);
    if (::flock(lock_.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
        throw StageError("io", "another run is writing " + staging.string());
    if (!outlasts_run_) fs::remove_all(area_);
    claims_.script(
        "PRAGMA journal_mode = OFF; CREATE TABLE claims(name BLOB PRIMARY KEY, item INTEGER, epoch INTEGER) "
        "WITHOUT ROWID; BEGIN");
}

StagedFiles::Path StagedFiles::area_of(const FilesSettings& settings, const Recovery& recovery) {
    return Path(settings.staging) / (recovery.outlasts_run ? recovery.writer : "none");
}

void StagedFiles::sync() const {
    if (::syncfs(lock_.get()) != 0) fail_to_write(area_, errno);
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

void StagedFiles::write(const Record& record, Entry& entry) {
    const std::string& name = entry.document = settings_.path.render_path(record);
    // A body goes out as it came, whatever the file is called.
    const bool writes_body = record.body && !settings_.field;
    std::string text = writes_body ? "" : text_of(record, name);
    if (const auto compressor = Compressor::make(writes_body ? Compression::none : compression_of(name))) {
        compressor->add(std::exchange(text, {}), true, text);
    }

    const std::optional<std::string> place = claim(name, entry);
    entry.is_skipped = !place;
    if (!place) return collide(name);
    entry.bytes = *place + '/' + name;
    const Path path = area_ / entry.bytes;
    std::ofstream file(path, std::ios::binary);
    if (!file) {
        std::error_code problem;
        fs::create_directories(path.parent_path(), problem);
        if (problem) fail_to_write(folder_ / name, problem.value());
        file.open(path, std::ios::binary);
    }
    if (writes_body && record.body->unread)
        return copy_unread(record.body->path(), file, path, folder_ / name);
    const std::string& bytes = writes_body ? record.body->loaded : text;
    if (!(file << bytes << std::flush)) fail_to_write(folder_ / name, errno);
    if (outlasts_run_) entry.digest = first_bits_of(digest_of({bytes}));
}

std::optional<std::string> StagedFiles::claim(const std::string& name, const Entry& entry) {
    std::error_code problem;
    const fs::file_status status = fs::symlink_status(folder_ / name, problem);
    if (fs::is_directory(status)) fail_to_write(folder_ / name, EISDIR);
    if (problem && problem.value() != ENOENT) fail_to_write(folder_ / name, problem.value());
    const bool replaces_any = settings_.exists == IfExists::replace;
    if (!replaces_any && fs::exists(status) && !may_replace_(name)) return std::nullopt;

    const std::lock_guard lock(mutex_);
    const Blob key{name};
    // Another version of the same item may have the name too. Only one of the two is kept.
    const auto is_other_version = claims_.number("SELECT item = ? AND epoch != ? FROM claims WHERE name = ?",
                                                 {entry.item, entry.epoch, key});
    if (is_other_version == 0 && !replaces_any) return std::nullopt;
    claims_.run("REPLACE INTO claims VALUES (?, ?, ?)", {key, entry.item, entry.epoch});
    return is_other_version ? run_ + "-" + std::to_string(++repeats_) : run_;
}

void StagedFiles::collide(std::string_view name) const {
    if (settings_.exists == IfExists::fail) {
        throw StageError("exists",
                         (folder_ / name).string() + " exists already; set \"exists\" to skip or replace");
    }
    notes_.count("files skipped because they exist", 1);
}

StagedFiles::Staged StagedFiles::staged_by(std::string_view entry) const {
    return {area_ / entry, std::string(entry.substr(entry.find('/') + 1))};
}

}  // namespace weirline::stages
