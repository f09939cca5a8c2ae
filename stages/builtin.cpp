#include "builtin.hpp"

#include <weirline/stages.hpp>

namespace weirline {

Registry builtin_stages() {
    using namespace stages;
    return {{read_kind(), fetch_kind(), decode_kind(), chunk_kind(), transform_kind(), embed_kind(),
             exec_kind(), write_kind(), sqlite_kind()},
            compile_lua_condition};
}

}  // namespace weirline
