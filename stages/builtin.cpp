#include "builtin.hpp"

#include <weirline/stages.hpp>

namespace weirline {

Registry builtin_stages() {
    using namespace stages;
    return {{read_kind(), fetch_kind(), decode_kind(), chunk_kind(), transform_kind(), embed_kind(),
             exec_kind(), write_kind(), sqlite_kind(), nats_read_kind(), nats_write_kind()},
            compile_lua_condition,
            share_rate_on_nats};
}

}  // namespace weirline
