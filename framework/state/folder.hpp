#pragma once

// The state folder: its lock, and the files of its databases.

#include <weirline/database.hpp>
#include <weirline/output_file.hpp>
#include <weirline/privacy.hpp>

namespace weirline::state {

// Makes the folder, and holds it against other runs for as long as the result lives.
FileDescriptor lock_folder(const std::string& folder);
bool is_locked(const std::string& folder);
// Leaves alone whatever else the user keeps in the folder.
void protect_state(const std::string& folder, Privacy privacy);

// The state of the live outputs, and that of the outputs which --fresh is building.
std::string live_database(const std::string& folder);
std::string rebuild_database(const std::string& folder);
bool has_database(const std::string& path);
void remove_database(const std::string& path);

}  // namespace weirline::state
