#pragma once

#include <weirline/sink.hpp>

namespace weirline::state {

// The bytes in which changes wait for their sink. The state stores them, so their form must not change.
inline constexpr Bytes change_block = kibibytes(256);

void append_change(std::string& bytes, const Change& change);
void each_change_in(std::string_view bytes, const std::function<void(const Change&)>& visit);

// An entry with its document, as an item holds it.
void append_entry(std::string& bytes, const Entry& entry);
std::pair<std::string_view, std::string_view> document_and_entry_in(std::string_view bytes);

}  // namespace weirline::state
