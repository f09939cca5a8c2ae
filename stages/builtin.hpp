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
StageKind nats_read_kind();
StageKind nats_write_kind();

std::function<Condition()> compile_lua_condition(const Config& expression);
std::shared_ptr<RateSharing> share_rate_on_nats(const Config& shared, const LimitOptions& limit);

}  // namespace weirline::stages
