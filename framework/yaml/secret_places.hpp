#pragma once

// The names and the places in a pipeline file that are made for secrets.

#include <weirline/option_set.hpp>

namespace weirline::yaml {

// Whether it has a word such as "key" or "token". "apiKey" has one, and "keyword" has none.
bool has_secret_word(std::string_view name);

bool is_in_query(std::string_view url, std::size_t offset);

// The parts of a scalar that stand in a place made for a secret, each under the name of that place.
// `secrecy` is that of the option which holds the scalar, and `key` the nearest key above it.
std::vector<Config::Substitution> secret_places(const Config& scalar, std::string_view key, Secrecy secrecy);

}  // namespace weirline::yaml
