#pragma once

// The file's `auth`: named ways to get a token.

#include "lib/http/token_source.hpp"

#include <weirline/stage_kind.hpp>

namespace weirline::stages {

// For each kind that takes `auth`.
void add_auth_key(Registry& registry);
// Null without a name. Reports one that the file does not have.
std::shared_ptr<TokenSource> token_source_for(const std::optional<std::string>& name, StageDraft& draft);

inline constexpr const char* auth_help =
    "The name of an entry of the file's `auth`, whose token each request carries.";

}  // namespace weirline::stages
