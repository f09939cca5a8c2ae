#pragma once

#include <weirline/detail/database.hpp>
#include <weirline/output_file.hpp>

namespace weirline::state {

// Makes the folder, and holds it against other runs for as long as the result lives.
FileDescriptor lock_folder(const std::string& folder);
bool has_database(const std::string& folder);
void remove_database(const std::string& folder);
// Makes it if need be. Throws for one of another format.
detail::Database open_database(const std::string& folder);

// The table `facts`.
bool holds(detail::Database& database, std::string_view fact);
void set_fact(detail::Database& database, std::string_view fact, bool value);

}  // namespace weirline::state
