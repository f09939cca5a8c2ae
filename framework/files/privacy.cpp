#include <weirline/privacy.hpp>

#include <sys/stat.h>

#include <filesystem>

namespace weirline {

Privacy Privacy::of(const std::vector<std::string>& paths) {
    Privacy privacy;
    for (const std::string& path : paths) {
        struct stat status {};
        if (::stat(path.c_str(), &status) != 0 || !(S_ISREG(status.st_mode) || S_ISDIR(status.st_mode)))
            continue;
        if ((status.st_mode & S_IRGRP) == 0) privacy.denied_ |= S_IRWXG;
        if ((status.st_mode & S_IROTH) == 0) privacy.denied_ |= S_IRWXO;
    }
    return privacy;
}

void Privacy::protect(const std::string& path) const {
    struct stat status {};
    if (denied_ == 0 || ::lstat(path.c_str(), &status) != 0 || (status.st_mode & denied_) == 0) return;
    if (S_ISREG(status.st_mode) || S_ISDIR(status.st_mode)) ::chmod(path.c_str(), status.st_mode & ~denied_);
}

void Privacy::protect_all(const std::string& folder) const {
    if (denied_ == 0) return;
    protect(folder);
    std::error_code gone;
    for (std::filesystem::recursive_directory_iterator entry(folder, gone); entry != end(entry);
         entry.increment(gone))
        protect(entry->path());
}

}  // namespace weirline
