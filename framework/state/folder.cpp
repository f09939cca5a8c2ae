#include "folder.hpp"

#include <weirline/error.hpp>

#include <fcntl.h>

#include <filesystem>

namespace weirline::state {
namespace {

namespace fs = std::filesystem;

std::string lock_path(const std::string& folder) { return fs::path(folder) / "lock"; }

// This kind of lock can be asked about without being taken.
struct flock whole_file() {
    struct flock lock {};
    lock.l_type = F_WRLCK;
    return lock;
}

}  // namespace

FileDescriptor lock_folder(const std::string& folder) {
    make_folders_for(lock_path(folder));
    FileDescriptor file(::open(lock_path(folder).c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666));
    if (!file) fail_to("use the state folder", folder);
    if (struct flock lock = whole_file(); ::fcntl(file.get(), F_OFD_SETLK, &lock) != 0) {
        const bool is_taken = errno == EAGAIN || errno == EACCES;
        throw StageError(
            "state",
            is_taken ? "another run is using the state in " + folder : describe_errno("lock", folder),
            Severity::fatal);
    }
    return file;
}

bool is_locked(const std::string& folder) {
    const FileDescriptor file(::open(lock_path(folder).c_str(), O_RDONLY | O_CLOEXEC));
    struct flock lock = whole_file();
    return file && ::fcntl(file.get(), F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
}

void protect_state(const std::string& folder, Privacy privacy) {
    bool is_all_ours = true;
    for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
        const std::string name = entry.path().filename();
        const bool is_ours = name == "lock" || name == "held" || name.starts_with("state.db") ||
                             name.starts_with("fresh.db") || name.starts_with("sink-") ||
                             name.starts_with("source-") || name.starts_with("quota-") ||
                             name.starts_with("auth-");
        if (is_ours) privacy.protect_all(entry.path());
        is_all_ours = is_all_ours && is_ours;
    }
    if (is_all_ours) privacy.protect(folder);
}

std::string live_database(const std::string& folder) { return fs::path(folder) / "state.db"; }
std::string rebuild_database(const std::string& folder) { return fs::path(folder) / "fresh.db"; }

bool has_database(const std::string& path) {
    std::error_code missing;
    return fs::exists(path, missing);
}

// In this order, because SQLite ignores a log that has lost its database.
void remove_database(const std::string& path) {
    if (!has_database(path) && !has_database(path + "-wal")) return;
    for (const char* suffix : {"", "-wal", "-shm", "-journal"}) fs::remove(path + suffix);
    sync_folder_of(path);
}

}  // namespace weirline::state
