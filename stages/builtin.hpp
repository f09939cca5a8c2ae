#pragma once

#include <weirline/stage_kind.hpp>

namespace weirline::stages {

StageKind read_kind();
StageKind fetch_kind();
StageKind decode_kind();
StageKind chunk_kind();
StageKind transform_kind();
StageKind embed_kind();
StageKind exec_kind();
StageKind write_kind();
StageKind sqlite_kind();

std::function<Condition()> compile_lua_condition(const Config& expression);

}  // namespace weirline::stages
