#pragma once

// Parsed JSON takes from one to forty times the size of its text. These tell how much before it is parsed.

#include <weirline/units.hpp>

#include <string_view>

namespace weirline {

// The most that the values of one JSON text may take in a run with this budget: all of it, or 256 MiB if
// that is more.
Bytes most_json_memory(Bytes budget);

// About how many bytes the values take. It stops counting once that is more than `most`.
std::size_t json_memory(std::string_view text, Bytes most);

// The same, but it throws a StageError of the kind "too_large" for more than `most`, and for a text of more
// than half that size.
std::size_t checked_json_memory(std::string_view text, Bytes most);

}  // namespace weirline
