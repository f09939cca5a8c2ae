#pragma once

// --fresh builds new outputs beside the live ones, with a state of its own. Copying that state over the
// live one is the moment of the swap. The outputs follow, in this run or, after a crash, in the next.

#include "schema.hpp"
#include "settings.hpp"

namespace weirline::state {

// These need the folder's lock.

// Opens the database that the run goes on with, and says whether it is that of a rebuild.
std::pair<Database, bool> open_state(const std::string& folder, const Settings& settings);
// Why the rebuild may not take the place of the live outputs yet, or nothing.
std::string obstacle_to_swap(Database& rebuilt, const std::string& folder, const Settings& settings,
                             double at_most);
// Leaves `database` open on the live state, which has become the rebuild's.
void swap_states(Database& database, const std::string& folder);

// The database that `status` and `dismiss` speak of.
std::string current_database(const std::string& folder);

}  // namespace weirline::state
