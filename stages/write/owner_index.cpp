#include "write/owner_index.hpp"

#include "write/file_reader.hpp"

#include <weirline/database.hpp>
#include <weirline/varint.hpp>

#include <filesystem>

namespace weirline::stages {
namespace {

// Spares most stretches a look into the database.
constexpr std::size_t filter_bits = std::size_t{1} << 24U;

std::uint64_t zigzag(std::int64_t step) {
    return step < 0 ? 2 * static_cast<std::uint64_t>(-step) - 1 : 2 * static_cast<std::uint64_t>(step);
}

std::int64_t unzigzag(std::uint64_t code) {
    const auto half = static_cast<std::int64_t>((code + 1) / 2);
    return code % 2 == 0 ? half : -half;
}

}  // namespace

OwnerIndex::OwnerIndex(const std::string& path, std::optional<std::string> mark) {
    if (mark) {
        written_owner_ = std::stoll(*mark);
        mark->erase(0, mark->find(' ') + 1);
    } else {
        std::filesystem::remove(path);
    }
    file_.emplace(path, Recovery{.mark = std::move(mark), .was_cut_off = true, .notes = unheard_});
}

void OwnerIndex::add(Owner owner, std::uint64_t bytes) {
    if (owner != owner_) end_stretch();
    owner_ = owner;
    bytes_ += bytes;
}

void OwnerIndex::remove(Owner owner) {
    end_stretch();
    write(owner, 0);
}

void OwnerIndex::end_stretch() {
    if (bytes_ > 0) write(owner_, std::exchange(bytes_, 0));
}

void OwnerIndex::write(Owner owner, std::uint64_t bytes) {
    append_varint(block_, zigzag(owner - std::exchange(written_owner_, owner)));
    append_varint(block_, bytes);
    if (block_.size() >= file_block.count) file_->append(std::exchange(block_, {}));
}

std::string OwnerIndex::sync() {
    end_stretch();
    file_->append(std::exchange(block_, {}));
    return std::to_string(written_owner_) + " " + file_->sync();
}

void OwnerIndex::each_entry(const std::function<void(Owner, std::uint64_t)>& visit) const {
    if (file_->size() == 0) return;
    FileReader reader(file_->location(), Compression::none);
    std::string bytes;
    Owner owner = no_owner;
    for (bool has_ended = false; !has_ended;) {
        const std::string_view more = reader.read();
        has_ended = more.empty();
        std::string_view left = bytes += more;
        while (left.size() > (has_ended ? 0 : 2 * longest_varint)) {
            owner += unzigzag(take_varint(left));
            visit(owner, take_varint(left));
        }
        bytes.erase(0, bytes.size() - left.size());
    }
}

void OwnerIndex::each_stretch(const std::function<void(Owner, std::uint64_t, bool)>& visit) const {
    Database removals("");
    removals.script(
        "PRAGMA journal_mode = OFF; CREATE TABLE last(owner INTEGER PRIMARY KEY, place INTEGER); BEGIN");
    std::vector<bool> filter(filter_bits);
    const auto bit_of = [](Owner owner) { return static_cast<std::size_t>(owner) % filter_bits; };
    std::int64_t place = 0;
    each_entry([&](Owner owner, std::uint64_t bytes) {
        ++place;
        if (bytes > 0) return;
        filter[bit_of(owner)] = true;
        removals.run("REPLACE INTO last VALUES (?, ?)", {owner, place});
    });
    place = 0;
    each_entry([&](Owner owner, std::uint64_t bytes) {
        ++place;
        if (bytes == 0) return;
        visit(owner, bytes,
              !filter[bit_of(owner)] ||
                  removals.number("SELECT place FROM last WHERE owner = ?", {owner}) < place);
    });
}

}  // namespace weirline::stages
