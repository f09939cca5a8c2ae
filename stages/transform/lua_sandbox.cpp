#include "transform/lua_sandbox.hpp"

#include "transform/lua_library.hpp"

#include <weirline/error.hpp>

#include <cstdlib>

namespace weirline::stages {
namespace {

// Few, because one instruction may call a function that goes through a whole long text.
constexpr int instructions_between_checks = 250;

}  // namespace

LuaSandbox::LuaSandbox() : lua_(lua_newstate(allocate, this)) {
    if (!lua_) throw std::bad_alloc();
    protect(open_lua_libraries);
}

void* LuaSandbox::allocate(void* sandbox, void* block, std::size_t old_size, std::size_t new_size) {
    std::size_t& allocated = static_cast<LuaSandbox*>(sandbox)->allocated_;
    const std::size_t others = allocated - (block == nullptr ? 0 : old_size);
    if (new_size == 0) {
        std::free(block);
        allocated = others;
        return nullptr;
    }
    void* resized = new_size > memory_limit.count - others ? nullptr : std::realloc(block, new_size);
    if (resized != nullptr) allocated = others + new_size;
    return resized;
}

void LuaSandbox::check_time(lua_State* lua, lua_Debug* /*event*/) {
    void* owner = nullptr;
    lua_getallocf(lua, &owner);
    auto& sandbox = *static_cast<LuaSandbox*>(owner);
    if (!sandbox.stop_->stop_requested() && std::chrono::steady_clock::now() < sandbox.ends_at_) return;
    sandbox.interrupted_ = true;
    // From now on every instruction fails, so a loop round pcall cannot carry on.
    lua_sethook(lua, check_time, LUA_MASKCOUNT, 1);
    luaL_error(lua, "stopped");
}

void LuaSandbox::protect(const std::function<void(lua_State*)>& body, const std::stop_token& stop,
                         TimePoint ends_at) {
    lua_State* const lua = lua_.get();
    stop_ = &stop;
    ends_at_ = ends_at;
    interrupted_ = false;
    lua_sethook(lua, check_time, LUA_MASKCOUNT, instructions_between_checks);
    // A large buffer is allocated without a collection first, so earlier calls' garbage must not count.
    if (allocated_ > memory_limit.count / 8) lua_gc(lua, LUA_GCCOLLECT);

    lua_settop(lua, 0);
    lua_pushcfunction(lua, [](lua_State* inner) {
        const auto& function = *static_cast<const std::function<void(lua_State*)>*>(lua_touserdata(inner, 1));
        lua_settop(inner, 0);
        function(inner);
        return 0;
    });
    lua_pushlightuserdata(lua, const_cast<std::function<void(lua_State*)>*>(&body));
    const int status = lua_pcall(lua, 1, 0, 0);
    if (interrupted_) throw StageError("timeout", "the expression was stopped");
    if (status == LUA_OK) return;
    const std::string message =
        lua_type(lua, -1) == LUA_TSTRING ? lua_tostring(lua, -1) : "an error without a message";
    if (status == LUA_ERRMEM || message.ends_with("not enough memory")) {
        throw StageError("memory", "the expression needs more than " + to_string(memory_limit));
    }
    throw StageError("expression", message);
}

}  // namespace weirline::stages
