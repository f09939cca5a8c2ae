#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace weirline::stages {

// What the state keeps of one output file at a checkpoint.
struct FileMark {
    // Format 1 stored only `file`.
    static FileMark from_text(const std::string& text);
    std::string to_text() const;

    std::uint64_t size() const { return std::stoull(file); }
    bool is_staged() const { return file.ends_with('1'); }

    std::string path{};
    std::string file{};                  // A GrowingFile's mark.
    std::optional<std::string> index{};  // An OwnerIndex's.
    std::uint64_t unowned = 0;           // The bytes on the disk before those that the index describes.
    std::uint64_t generation = 0;        // How often the file has been rewritten.
    bool has_removals = false;
    // If not empty: the file of this generation is to be renamed to this name.
    std::string rewritten_onto{};
    // Records in the state may depend on it before the file has it.
    std::string header{};
    bool is_list = false;   // The file is one JSON list.
    std::string closing{};  // How that list ends, if another program began it.
};

}  // namespace weirline::stages
