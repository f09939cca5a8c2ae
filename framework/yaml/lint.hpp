#pragma once

// Finds what is valid YAML, but hardly what its writer meant.

#include <weirline/config.hpp>

#include <set>

namespace weirline::yaml {

// Word processors put them in, and YAML takes them for part of the text.
void refuse_curly_quotes(Config& config, ConfigProblems& problems);

// NAME, if $NAME stands at `offset` and the environment has a variable of that name in capitals.
std::string bare_variable_at(std::string_view text, std::size_t offset);
// Those that were typed anywhere in it.
std::set<std::string> bare_variables_in(const Config& config);

// The name in a "{id}", as other tools write a placeholder. Empty if there is none.
std::string single_braced_field_in(std::string_view text);

}  // namespace weirline::yaml
