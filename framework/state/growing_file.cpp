#include <weirline/detail/digest.hpp>
#include <weirline/error.hpp>
#include <weirline/growing_file.hpp>

#include <fcntl.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <sstream>

namespace weirline {
namespace {

namespace fs = std::filesystem;

// A digest of this much tells the file from another of the same name.
constexpr std::size_t tail_size = 1024;

[[noreturn]] void refuse(const std::string& path, const std::string& what) {
    throw StageError("state", path + " " + what + "; put it back as it was, or start over with --fresh",
                     Severity::fatal);
}

std::string check_of(std::string_view tail) { return detail::to_hex(detail::digest_of({tail})); }

}  // namespace

GrowingFile::GrowingFile(std::string path, const Recovery& recovery)
    : path_(prepare_output(std::move(path))), withholds_(recovery.mode != Recovery::Mode::in_place) {
    if (::access(fs::absolute(path_).parent_path().c_str(), W_OK) != 0) fail_to("create", path_);
    staging_ = path_ + std::string(OutputFile::unfinished_suffix);
    if (recovery.mark) {
        resume(recovery);
    } else {
        start(recovery);
    }
}

void GrowingFile::start(const Recovery& recovery) {
    if (recovery.mode == Recovery::Mode::adding) {
        if (fs::exists(staging_)) {
            throw StageError("state",
                             "the last run left " + staging_ +
                                 " unpublished, so there is nothing to add to; use \"weirline run\"",
                             Severity::fatal);
        }
        staging_ = fs::path(path_).replace_filename("." + fs::path(path_).filename().string() + ".retry");
        size_ = fs::exists(path_) ? fs::file_size(path_) : 0;
        return read_tail();
    }
    is_staged_ = withholds_;
    const bool had_staging = withholds_ && fs::remove(staging_);
    const bool had_output = (!withholds_ || recovery.is_fresh) && set_aside(path_);
    if (had_output)
        recovery.notes.warn("the earlier " + path_ + " is kept as " + path_ + std::string(old_suffix));
    if (had_output || had_staging) sync_folder_of(path_);
}

void GrowingFile::resume(const Recovery& recovery) {
    std::string check;
    std::istringstream(*recovery.mark) >> size_ >> check >> is_staged_;
    // A crash may come between publishing and the checkpoint that tells of it.
    const bool was_published = is_staged_ && size_ > 0 && !fs::exists(staging_);
    if (was_published) is_staged_ = false;

    const bool exists = fs::exists(location());
    const std::uint64_t found = exists ? fs::file_size(location()) : 0;
    if (!exists && size_ > 0) refuse(path_, "is missing, though the state says that it was written");
    if (found < size_) refuse(location(), "is shorter than the state says that it was written");
    read_tail();
    if (check != check_of(tail_) || (found > size_ && (was_published || !recovery.was_cut_off)))
        refuse(location(), "has been changed since the last run");
    if (found > size_) {
        const FileDescriptor file(::open(location().c_str(), O_WRONLY | O_CLOEXEC));
        if (!file || ::ftruncate(file.get(), static_cast<off_t>(size_)) != 0 || ::fdatasync(file.get()) != 0)
            fail_to("cut back", location());
    }
    if (is_staged_ && !withholds_) {
        set_aside(path_);
        open();
        move_into_place();
    }
}

void GrowingFile::read_tail() {
    tail_.resize(std::min<std::uint64_t>(size_, tail_size));
    if (tail_.empty()) return;
    std::ifstream file(location(), std::ios::binary);
    file.seekg(static_cast<std::streamoff>(size_ - tail_.size()));
    if (!file.read(tail_.data(), std::ssize(tail_))) fail_to("read", location());
}

void GrowingFile::open() {
    if (file_) return;
    if (withholds_ && !std::exchange(is_staged_, true)) {
        fs::remove(staging_);
        if (size_ > 0) fs::copy_file(path_, staging_);
        is_synced_ = false;
    }
    file_ = FileDescriptor(
        ::open(location().c_str(), O_WRONLY | O_CREAT | O_APPEND | O_NOFOLLOW | O_CLOEXEC, 0666));
    if (!file_) fail_to("write", location());
    lock_output(file_, path_);
    sync_folder_of(path_);
}

void GrowingFile::append(std::string_view bytes) {
    if (bytes.empty()) return;
    open();
    is_synced_ = false;
    for (std::string_view left = bytes; !left.empty();) {
        const ssize_t written = ::write(file_.get(), left.data(), left.size());
        if (written < 0 && errno != EINTR) fail_to("write", location());
        if (written > 0) left.remove_prefix(static_cast<std::size_t>(written));
    }
    size_ += bytes.size();
    tail_ += bytes.substr(bytes.size() - std::min(bytes.size(), tail_size));
    tail_.erase(0, tail_.size() - std::min(tail_.size(), tail_size));
}

std::string GrowingFile::sync() {
    if (!is_synced_ && ::fdatasync(file_.get()) != 0) fail_to("write", location());
    is_synced_ = true;
    return std::to_string(size_) + " " + check_of(tail_) + (is_staged_ ? " 1" : " 0");
}

void GrowingFile::publish() {
    if (size_ == 0) open();
    sync();
    if (is_staged_) move_into_place();
}

void GrowingFile::move_into_place() {
    if (::rename(staging_.c_str(), path_.c_str()) != 0) fail_to("replace", path_);
    is_staged_ = false;
    sync_folder_of(path_);
}

}  // namespace weirline
