#include <weirline/digest.hpp>
#include <weirline/error.hpp>
#include <weirline/growing_file.hpp>

#include <fcntl.h>
#include <sys/stat.h>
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

std::string check_of(std::string_view tail) { return to_hex(digest_of({tail})); }

std::string tail_of(const std::string& path, std::uint64_t size) {
    std::string tail(std::min<std::uint64_t>(size, tail_size), '\0');
    if (tail.empty()) return tail;
    std::ifstream file(path, std::ios::binary);
    file.seekg(static_cast<std::streamoff>(size - tail.size()));
    if (!file.read(tail.data(), std::ssize(tail))) fail_to("read", path);
    return tail;
}

std::uint64_t size_before(std::string_view ending, const std::string& path) {
    const std::uint64_t size = fs::exists(path) ? fs::file_size(path) : 0;
    return size - (!ending.empty() && tail_of(path, size).ends_with(ending) ? ending.size() : 0);
}

}  // namespace

GrowingFile::GrowingFile(std::string path, const Recovery& recovery, std::string ending)
    : path_(prepare_output(std::move(path))),
      ending_(std::move(ending)),
      withholds_(recovery.mode != Recovery::Mode::in_place),
      keeps_old_(recovery.is_fresh && !recovery.replaces_unfinished) {
    if (::access(fs::absolute(path_).parent_path().c_str(), W_OK) != 0) fail_to("create", path_);
    staging_ = recovery.is_fresh && recovery.outlasts_run
                   ? rebuilding_path(path_)
                   : path_ + std::string(OutputFile::unfinished_suffix);
    if (recovery.mark) {
        resume(recovery);
    } else {
        start(recovery);
    }
}

// The state that the run replaces may have unfinished work of its own, which has to survive.
std::string GrowingFile::rebuilding_path(const std::string& path) {
    return hidden_beside(path, ".fresh" + std::string(OutputFile::unfinished_suffix));
}

std::string GrowingFile::mark_at_end_of(const std::string& path, std::string_view ending) {
    const std::uint64_t size = size_before(ending, path);
    return std::to_string(size) + " " + check_of(tail_of(path, size)) + " 0";
}

std::string GrowingFile::mark_in_place_of(std::string mark) const {
    mark.back() = is_staged_ ? '1' : '0';
    return mark;
}

void GrowingFile::start(const Recovery& recovery) {
    if (recovery.mode == Recovery::Mode::adding) {
        if (fs::exists(staging_)) {
            throw StageError("state",
                             "the last run left " + staging_ +
                                 " unpublished, so there is nothing to add to; use \"weirline run\"",
                             Severity::fatal);
        }
        staging_ = hidden_beside(path_, ".retry");
        size_ = size_before(ending_, path_);
        has_ending_ = size_ > 0 && !ending_.empty();
        tail_ = tail_of(path_, size_);
        return;
    }
    is_staged_ = withholds_;
    const bool had_staging = withholds_ && fs::remove(staging_);
    if (!withholds_ && recovery.is_fresh && !keeps_old_) fs::remove(path_);
    const bool had_output = !withholds_ && set_aside(path_);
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
    std::uint64_t found = exists ? fs::file_size(location()) : 0;
    has_ending_ =
        !ending_.empty() && found == size_ + ending_.size() && size_before(ending_, location()) == size_;
    if (has_ending_) found = size_;
    if (!exists && size_ > 0) refuse(path_, "is missing, though the state says that it was written");
    if (found < size_) refuse(location(), "is shorter than the state says that it was written");
    tail_ = tail_of(location(), size_);
    if (check != check_of(tail_) || (found > size_ && (was_published || !recovery.was_cut_off)))
        refuse(location(), "has been changed since the last run");
    if (found > size_) {
        const FileDescriptor file(::open(location().c_str(), O_WRONLY | O_CLOEXEC));
        if (!file || ::ftruncate(file.get(), static_cast<off_t>(size_)) != 0 || ::fdatasync(file.get()) != 0)
            fail_to("cut back", location());
    }
    if (size_ > 0 && !ending_.empty() && !std::exchange(has_ending_, true))
        append_durably(location(), ending_);
    if (is_staged_ && !withholds_) {
        open();
        if (keeps_old_ || !recovery.is_fresh) keep_as_old(path_);
        move_into_place();
    }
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
    // A private file stays private when it is replaced.
    struct stat earlier {};
    if (is_staged_ ? ::stat(path_.c_str(), &earlier) == 0
                   : size_ == 0 && ::stat((path_ + std::string(old_suffix)).c_str(), &earlier) == 0)
        ::fchmod(file_.get(), (earlier.st_mode & 0777U) | S_IWUSR);
    sync_folder_of(path_);
}

void GrowingFile::append(std::string_view bytes) {
    if (bytes.empty()) return;
    open();
    is_synced_ = false;
    if (std::exchange(has_ending_, false) && ::ftruncate(file_.get(), static_cast<off_t>(size_)) != 0)
        fail_to("write", location());
    write_all(file_, bytes, location());
    size_ += bytes.size();
    tail_ += bytes.substr(bytes.size() - std::min(bytes.size(), tail_size));
    tail_.erase(0, tail_.size() - std::min(tail_.size(), tail_size));
}

std::string GrowingFile::sync() {
    if (size_ > 0 && !ending_.empty() && !std::exchange(has_ending_, true))
        write_all(file_, ending_, location());
    if (!is_synced_ && ::fdatasync(file_.get()) != 0) fail_to("write", location());
    is_synced_ = true;
    return std::to_string(size_) + " " + check_of(tail_) + (is_staged_ ? " 1" : " 0");
}

void GrowingFile::publish() {
    if (size_ == 0) open();
    sync();
    if (is_staged_ && keeps_old_) keep_as_old(path_);
    if (is_staged_) move_into_place();
}

void GrowingFile::move_into_place() {
    if (::rename(staging_.c_str(), path_.c_str()) != 0) fail_to("replace", path_);
    is_staged_ = false;
    sync_folder_of(path_);
}

}  // namespace weirline
