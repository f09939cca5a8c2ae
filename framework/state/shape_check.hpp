#pragma once

#include "schema.hpp"
#include "settings.hpp"

namespace weirline::state {

// Whether the pipeline is the one that the state was made with, but for what may change.
bool fits_shape(Database& database, const Settings& settings);
// Makes the pipeline the state's. Throws if that would mix two kinds of output, unless --keep allows it.
void adopt_shape(Database& database, const Settings& settings);

}  // namespace weirline::state
