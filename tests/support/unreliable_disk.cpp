// A library to preload into the runner. It stands between the runner and the folder DISK_ROOT.
//
// DISK_DURABLE is a folder that it keeps up to date with what a power cut would leave: each file's bytes
// and each folder's names as of their last sync, filed by inode.
// DISK_CRASH_AT=N ends the process before its Nth sync, rename or cut, or just after it for an even N.
// DISK_SPACE=N makes the disk full after N bytes.

#include <dlfcn.h>
#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <mutex>
#include <string>

namespace {

namespace fs = std::filesystem;

constexpr int crash_exit_code = 99;

thread_local bool is_inside = false;

long setting(const char* name) {
    const char* value = std::getenv(name);
    return value == nullptr ? -1 : std::stol(value);
}

template <class Function>
Function* real(Function* /*ours*/, const char* name) {
    return reinterpret_cast<Function*>(::dlsym(RTLD_NEXT, name));
}

// Empty for anything outside the root.
fs::path watched(int descriptor) {
    std::error_code unknown;
    fs::path path = fs::read_symlink("/proc/self/fd/" + std::to_string(descriptor), unknown);
    return !is_inside && path.string().starts_with(std::getenv("DISK_ROOT")) ? path : fs::path();
}

// A link keeps a file's inode from being given to another.
std::string identify(const fs::path& path) {
    struct stat status {};
    if (::lstat(path.c_str(), &status) != 0) return {};
    if (S_ISDIR(status.st_mode)) return "folder-" + std::to_string(std::hash<std::string>()(path));
    std::string name = "file-" + std::to_string(status.st_ino);
    std::error_code exists;
    fs::create_hard_link(path, fs::path(std::getenv("DISK_DURABLE")) / (name + ".link"), exists);
    return name;
}

void make_durable(const fs::path& path, bool with_all_below) {
    const fs::path copy = fs::path(std::getenv("DISK_DURABLE")) / identify(path);
    std::error_code gone;
    if (!fs::is_directory(path, gone)) {
        fs::copy_file(path, copy, fs::copy_options::overwrite_existing, gone);
        return;
    }
    std::ofstream names(copy);
    for (const fs::directory_entry& entry : fs::directory_iterator(path, gone)) {
        const std::string identity = identify(entry);
        if (identity.empty()) continue;
        names << identity << ' ' << entry.path().filename().string() << '\n';
        if (with_all_below) make_durable(entry, true);
    }
}

template <class Action>
int step(Action action) {
    static std::mutex mutex;
    static long moments = 0;
    const std::lock_guard lock(mutex);
    if (++moments == setting("DISK_CRASH_AT")) std::_Exit(crash_exit_code);
    is_inside = true;
    const int result = action();
    is_inside = false;
    if (++moments == setting("DISK_CRASH_AT")) std::_Exit(crash_exit_code);
    return result;
}

int sync_path(const fs::path& path, bool with_all_below) {
    if (path.empty()) return 0;
    return step([&] {
        if (std::getenv("DISK_DURABLE") != nullptr) make_durable(path, with_all_below);
        return 0;
    });
}

// How much of a write finds room.
ssize_t room_for(int descriptor, std::size_t size) {
    static std::mutex mutex;
    static long space = setting("DISK_SPACE");
    if (setting("DISK_SPACE") < 0 || size == 0 || watched(descriptor).empty())
        return static_cast<ssize_t>(size);
    const std::lock_guard lock(mutex);
    const long granted = std::min(space, static_cast<long>(size));
    space -= granted;
    errno = ENOSPC;
    return granted > 0 ? granted : -1;
}

// Whatever is there at the start is on the disk.
[[gnu::constructor]] void start() {
    is_inside = true;
    if (std::getenv("DISK_DURABLE") != nullptr) {
        make_durable(std::getenv("DISK_ROOT"), true);
        std::ofstream(fs::path(std::getenv("DISK_DURABLE")) / "root") << identify(std::getenv("DISK_ROOT"));
    }
    is_inside = false;
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
extern "C" {

int fsync(int descriptor) { return sync_path(watched(descriptor), false); }
int fdatasync(int descriptor) { return sync_path(watched(descriptor), false); }
int syncfs(int /*descriptor*/) { return sync_path(std::getenv("DISK_ROOT"), true); }

int rename(const char* from, const char* to) {
    return step([&] { return real(rename, "rename")(from, to); });
}

int ftruncate(int descriptor, off_t size) {
    return step([&] { return real(ftruncate, "ftruncate")(descriptor, size); });
}

ssize_t write(int descriptor, const void* bytes, std::size_t size) {
    const ssize_t room = room_for(descriptor, size);
    return room < 0 ? room : real(write, "write")(descriptor, bytes, room);
}

ssize_t pwrite64(int descriptor, const void* bytes, std::size_t size, off64_t offset) {
    const ssize_t room = room_for(descriptor, size);
    return room < 0 ? room : real(pwrite64, "pwrite64")(descriptor, bytes, room, offset);
}
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
