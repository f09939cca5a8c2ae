#pragma once

#include "lib/common/handle.hpp"

#include <weirline/units.hpp>

#include <lua.hpp>

#include <functional>
#include <stop_token>

namespace weirline::stages {

// A Lua state with no way to files or processes, and with limits on memory and time.
// For one thread at a time.
class LuaSandbox {
public:
    static constexpr Bytes memory_limit = mebibytes(64);

    LuaSandbox();
    LuaSandbox(const LuaSandbox&) = delete;
    LuaSandbox& operator=(const LuaSandbox&) = delete;

    // Runs `body` on an empty stack, and throws any Lua error as a StageError. The code is stopped by
    // `stop`, or at `ends_at`.
    void protect(const std::function<void(lua_State*)>& body, const std::stop_token& stop = {},
                 TimePoint ends_at = TimePoint::max());
    // Raises a Lua error if the code has to stop. A C function that may take long calls it now and then.
    static void check_time(lua_State* lua, lua_Debug* event = nullptr);

private:
    static void* allocate(void* sandbox, void* block, std::size_t old_size, std::size_t new_size);

    std::size_t allocated_ = 0;
    const std::stop_token* stop_ = nullptr;
    TimePoint ends_at_;
    bool interrupted_ = false;
    Handle<lua_State, lua_close> lua_;
};

}  // namespace weirline::stages
