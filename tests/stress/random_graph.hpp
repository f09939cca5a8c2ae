#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace weirline::testing {

// Makes a graph from the seed, runs it, and compares what happened with a plain model of it.
// A run that was cut short is resumed. Returns the promises that were broken.
std::vector<std::string> check_random_graph(std::uint64_t seed, std::size_t threads);
// The same for a typed chain whose steps are so light that the engine moves whole blocks.
std::vector<std::string> check_random_chain(std::uint64_t seed, std::size_t threads);

}  // namespace weirline::testing
