#include "held_entries.hpp"

#include <weirline/error.hpp>
#include <weirline/output_file.hpp>

#include <cstring>
#include <filesystem>
#include <fstream>

namespace weirline::state {
namespace {

constexpr Bytes most_for_one_item = mebibytes(2);
constexpr Bytes most_for_all_items = mebibytes(16);
constexpr Bytes least_spilled = kibibytes(4);

// No run reads another's, so this needs no portable form.
struct Header {
    std::uint64_t sink;
    std::uint64_t size;
};

}  // namespace

void HeldEntries::add(std::size_t sink, std::string_view entry) {
    const std::lock_guard lock(mutex_);
    const Header header{sink, entry.size()};
    buffer_.append(reinterpret_cast<const char*>(&header), sizeof header).append(entry);
    const bool is_crowded =
        (area_->bytes_in_memory += sizeof header + entry.size()) > most_for_all_items.count;
    if (buffer_.size() > (is_crowded ? least_spilled : most_for_one_item).count) spill();
}

// The file is not kept open, because thousands of items may be under way.
void HeldEntries::spill() {
    if (path_.empty()) path_ = area_->folder + "/" + std::to_string(++area_->files_made);
    std::ofstream file(path_, std::ios::binary | std::ios::app);
    if (!(file << buffer_ << std::flush)) fail_to("write", path_);
    spilled_ += buffer_.size();
    area_->bytes_in_memory -= buffer_.size();
    std::string().swap(buffer_);
}

void HeldEntries::each(const std::function<void(std::size_t, std::string_view)>& take) const {
    Header header{};
    if (spilled_ > 0) {
        std::ifstream file(path_, std::ios::binary);
        std::string entry;
        for (std::size_t left = spilled_; left > 0; left -= sizeof header + header.size) {
            if (file.read(reinterpret_cast<char*>(&header), sizeof header)) entry.resize(header.size);
            if (!file.read(entry.data(), std::ssize(entry))) fail_to("read", path_);
            take(header.sink, entry);
        }
    }
    for (std::string_view left = buffer_; !left.empty(); left.remove_prefix(sizeof header + header.size)) {
        std::memcpy(&header, left.data(), sizeof header);
        take(header.sink, left.substr(sizeof header, header.size));
    }
}

void HeldEntries::clear() {
    if (!buffer_.empty()) area_->bytes_in_memory -= buffer_.size();
    std::string().swap(buffer_);
    std::error_code ignored;  // The next run clears the folder.
    if (!path_.empty()) std::filesystem::remove(std::exchange(path_, {}), ignored);
    spilled_ = 0;
}

}  // namespace weirline::state
