#pragma once

#include <weirline/stage_kind.hpp>

namespace weirline::stages {

StageKind nats_read_kind();
StageKind nats_write_kind();
std::shared_ptr<RateSharing> share_rate_on_nats(const Config& shared, const LimitOptions& limit);

}  // namespace weirline::stages
