#pragma once

// The text of an output that is one JSON list. Records come as lines of JSON Lines, and each gets a line:
//
//   [
//   {"id":1},
//   {"id":2}
//   ]
//
// A record's bytes begin with the comma and the line break before it, so the list grows by appending.

#include "lib/compression/compression.hpp"

#include <optional>
#include <string>
#include <string_view>

namespace weirline::stages::json_list {

inline constexpr std::string_view opening = "[";
inline constexpr std::string_view closing = "\n]\n";

inline std::string_view before_element(bool is_first) { return is_first ? "\n" : ",\n"; }
inline std::string_view element_of(std::string_view line) { return line.substr(0, line.size() - 1); }

// `closing` as it stands on the disk. In a compressed file it is a frame of its own, which can be cut off.
std::string packed_closing(Compression compression);

// The first two characters of a file that are not white space.
std::string first_letters(const std::string& path, Compression compression);

// What has to be cut off a list to add to it, whoever wrote it. Throws StageError if it has no such end.
std::string closing_of(const std::string& path, Compression compression);

}  // namespace weirline::stages::json_list
