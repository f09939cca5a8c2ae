#include "nats/nats.hpp"

namespace weirline::stages {

void add_nats(Registry& registry) {
    registry.kinds.push_back(nats_read_kind());
    registry.kinds.push_back(nats_write_kind());
    registry.share_rate = share_rate_on_nats;
}

}  // namespace weirline::stages
