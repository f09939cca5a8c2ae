#pragma once

// The tables of a state's database, and their migration.

#include <weirline/database.hpp>

namespace weirline::state {

inline constexpr int state_format = 3;

// Makes it if need be, and throws for a newer format. An older one is migrated in a transaction that is left
// open, so a run that is refused changes nothing.
Database open_database(const std::string& path, bool is_durable = true);
// For reading only, also during a run. An older format is migrated in a temporary copy.
Database read_database(const std::string& path);

namespace fact {
constexpr std::string_view open = "open";              // A run has begun, and has not closed the state.
constexpr std::string_view published = "published";    // The last run's outputs stand.
constexpr std::string_view whole = "whole";            // The outputs of some run have stood.
constexpr std::string_view has_output = "has_output";  // Something has succeeded.
constexpr std::string_view ended = "ended";            // The last `run` came to the end of its sources.
constexpr std::string_view listed = "listed";          // That listing was complete.
constexpr std::string_view held_off = "held_off";      // That run left records which should have gone.
constexpr std::string_view failed = "failed";          // The last run failed.
// This state has replaced another, and some output may not have been swapped yet.
constexpr std::string_view swapping = "swapping";
constexpr std::string_view replaces_unfinished = "replaces_unfinished";
constexpr std::string_view writer = "writer";  // A random number, which tells this state from others.
constexpr std::string_view last_position = "last_position";
constexpr std::string_view last_epoch = "last_epoch";
// An item up to this epoch has had all its records. A later one may get more when its run is resumed.
constexpr std::string_view sealed_epoch = "sealed_epoch";
constexpr std::string_view shape_format = "shape_format";
}  // namespace fact

// 0 for a fact that was never set.
std::int64_t get_fact(Database& database, std::string_view name);
void set_fact(Database& database, std::string_view name, std::int64_t value);
inline bool holds(Database& database, std::string_view name) { return get_fact(database, name) != 0; }
inline void set_holds(Database& database, std::string_view name, bool value) {
    set_fact(database, name, value ? 1 : 0);
}

}  // namespace weirline::state
