#pragma once

// PostgreSQL's binary format, as COPY and binary results have it.

#include "postgres/catalog.hpp"

namespace weirline::stages {

inline constexpr std::string_view copy_header{"PGCOPY\n\xFF\r\n\0\0\0\0\0\0\0\0\0", 19};
inline constexpr std::string_view copy_trailer = "\xFF\xFF";

void begin_copy_row(std::string& out, std::size_t fields);
void append_copy_null(std::string& out);
void append_copy_bytes(std::string& out, std::string_view bytes);
// Throws StageError if the column cannot take the value.
void append_copy_cell(std::string& out, const EncodedCell& cell, const PostgresColumn& column);

Json json_of_cell(const EncodedCell& cell);
// From a real[] without nulls. Empty for any other.
void read_real_array(std::string_view bytes, std::vector<float>& numbers);

}  // namespace weirline::stages
