#include "transform/evaluator.hpp"

#include "transform/lua_helpers.hpp"
#include "transform/lua_numbers.hpp"
#include "transform/lua_values.hpp"

#include <weirline/error.hpp>
#include <weirline/json_memory.hpp>
#include <weirline/suggest.hpp>
#include <weirline/text.hpp>

#include <algorithm>
#include <array>
#include <set>

namespace weirline::stages {
namespace {

// To Lua, "5" is not 5, so such a test would come out wrong in silence.
void refuse_cells_for_numbers(const Expression& expression, const Record& record) {
    for (const auto& [name, number] : expression.equated) {
        const Json* const cell = record.finds_any_case() ? record.find(name) : nullptr;
        if (cell == nullptr || !cell->is(Json::Type::string) || cell->text() != number) continue;
        throw StageError("expression",
                         expression.name + ": " + in_quotes(name) +
                             " is text, as CSV cells are, and never equals a number; write tonumber(" + name +
                             ")");
    }
}

// Passed as values, as in `pcall(tonumber, x)`, and unlikely as the names of fields.
bool is_plainly_lua(std::string_view name) { return name == "tonumber" || name == "tostring"; }

int reserve_reference(lua_State* lua) {
    lua_pushboolean(lua, 0);
    return luaL_ref(lua, LUA_REGISTRYINDEX);
}

int push_reference(lua_State* lua, int reference) {
    lua_rawgeti(lua, LUA_REGISTRYINDEX, reference);
    return lua_gettop(lua);
}

// Most calls leave their tables empty, and making new ones costs as much as a short expression.
// Says whether the table is new.
bool push_empty_table(lua_State* lua, int reference) {
    const int table = push_reference(lua, reference);
    lua_pushnil(lua);
    if (lua_istable(lua, table) && lua_next(lua, table) == 0) return false;
    lua_settop(lua, table - 1);
    lua_newtable(lua);
    lua_pushvalue(lua, -1);
    lua_rawseti(lua, LUA_REGISTRYINDEX, reference);
    return true;
}

// Lua names the culprit of its other type errors, and not of these.
const char* hint_for_comparison(std::string_view message) {
    const std::size_t start = message.find("attempt to compare ");
    if (start == std::string_view::npos) return nullptr;
    message.remove_prefix(start);
    if (message.find(" nil") != std::string_view::npos)
        return R"(; a field in it is null or absent, and get("name", 0) gives it a default)";
    if (message.ends_with("string with number") || message.ends_with("number with string"))
        return "; a field in it is text, as CSV cells are, and tonumber(name) makes it a number";
    return nullptr;
}

}  // namespace

Evaluator::Evaluator() {
    sandbox_.protect([this](lua_State* lua) {
        const auto helpers = std::to_array<luaL_Reg>({{"get", get},
                                                      {"len", len},
                                                      {"json", json},
                                                      {"from_json", from_json},
                                                      {"words", lua_words},
                                                      {"sha256", lua_sha256},
                                                      {"base64", lua_base64},
                                                      {"now", lua_now},
                                                      {"timestamp", lua_timestamp},
                                                      {nullptr, nullptr}});
        open_long_integers(lua);
        lua_pushglobaltable(lua);
        lua_pushlightuserdata(lua, this);
        luaL_setfuncs(lua, helpers.data(), 1);

        lua_newtable(lua);
        lua_pushlightuserdata(lua, this);
        lua_pushcclosure(lua, look_up, 1);
        lua_setfield(lua, -2, "__index");
        scope_metatable_ = luaL_ref(lua, LUA_REGISTRYINDEX);
        origins_ = reserve_reference(lua);
        scope_ = reserve_reference(lua);
        record_table_ = reserve_reference(lua);
    });
}

void Evaluator::allow(Duration timeout) {
    timeout_ = timeout;
    ends_at_ = std::chrono::steady_clock::now() + std::min(timeout, forever);
}

Evaluator& Evaluator::self(lua_State* lua) {
    return *static_cast<Evaluator*>(lua_touserdata(lua, lua_upvalueindex(1)));
}

// Fields are converted only when the code reads them, so a large one that it ignores costs nothing.
int Evaluator::look_up(lua_State* lua) {
    Evaluator& evaluator = self(lua);
    const char* name = luaL_checkstring(lua, 2);
    if (std::string_view(name) == "record") {
        evaluator.push_record(lua);
        return 1;
    }
    const Json* field = evaluator.record_->find(name);
    if ((evaluator.code_->called.contains(name) || (field == nullptr && is_plainly_lua(name))) &&
        lua_getglobal(lua, name) != LUA_TNIL)
        return 1;
    if (evaluator.record_as_json_) {
        evaluator.push_record(lua);
        if (lua_getfield(lua, -1, name) != LUA_TNIL || evaluator.record_as_json_->find(name) != nullptr)
            return 1;
    }
    if (field != nullptr) {
        push_json(lua, *field, push_reference(lua, evaluator.origins_));
        lua_pushvalue(lua, -1);
        if (lua_istable(lua, -1)) lua_setfield(lua, 1, name);
        return 1;
    }
    if (std::string_view(name) == "null") return 0;
    if (evaluator.code_->called.contains(name)) return luaL_error(lua, "there is no function \"%s\"", name);
    evaluator.missed_field_ = true;
    const std::string hint = evaluator.record_->hint_for(name);
    return luaL_error(lua,
                      "the record has no field \"%s\"%s (for the text itself write \"'%s'\", and for a field "
                      "that may be absent, get(\"%s\"))",
                      name, hint.c_str(), name, name);
}

void Evaluator::push_record(lua_State* lua) {
    if (!record_as_json_) {
        Json::Object members;
        for (const Record::Field& field : record_->fields()) members.push_back({field.name, field.value});
        push_json(lua, record_as_json_.emplace(std::move(members)), push_reference(lua, origins_));
        lua_rawseti(lua, LUA_REGISTRYINDEX, record_table_);
    }
    push_reference(lua, record_table_);
}

int Evaluator::get(lua_State* lua) {
    Evaluator& evaluator = self(lua);
    const char* name = luaL_checkstring(lua, 1);
    lua_settop(lua, 2);
    const Json* value = *name == '\0' ? nullptr : evaluator.record_->find(FieldPath(name));
    if (value != nullptr && !value->is(Json::Type::null))
        push_json(lua, *value, push_reference(lua, evaluator.origins_));
    return 1;
}

int Evaluator::len(lua_State* lua) {
    if (lua_istable(lua, 1)) {
        lua_pushinteger(lua, list_length(lua, 1, push_reference(lua, self(lua).origins_)));
        return 1;
    }
    std::size_t size = 0;
    const char* text = luaL_checklstring(lua, 1, &size);
    lua_pushinteger(lua, static_cast<lua_Integer>(count_code_points({text, size})));
    return 1;
}

int Evaluator::json(lua_State* lua) {
    lua_settop(lua, 1);
    const std::string text = to_json(pull_json(lua, 1, push_reference(lua, self(lua).origins_)));
    lua_pushlstring(lua, text.data(), text.size());
    return 1;
}

int Evaluator::from_json(lua_State* lua) {
    Evaluator& evaluator = self(lua);
    std::size_t size = 0;
    const char* text = luaL_checklstring(lua, 1, &size);
    std::string problem;
    try {
        const Bytes room{LuaSandbox::memory_limit.count -
                         std::min(LuaSandbox::memory_limit.count, evaluator.parsed_bytes_)};
        if (json_memory({text, size}, room) >= room.count)
            throw StageError("json", "one call may parse up to " + to_string(LuaSandbox::memory_limit));
        evaluator.parsed_bytes_ +=
            evaluator.parsed_.emplace_back(evaluator.parser_.parse({text, size})).byte_size();
    } catch (const StageError& trouble) {
        problem = trouble.what();
    }
    if (!problem.empty()) return luaL_error(lua, "from_json: %s", problem.c_str());
    push_json(lua, evaluator.parsed_.back(), push_reference(lua, evaluator.origins_));
    return 1;
}

void Evaluator::run(const LuaCode& code, const Record& record, const std::stop_token& stop,
                    const std::function<void(lua_State*)>& finish) {
    code_ = &code;
    record_ = &record;
    record_as_json_.reset();
    missed_field_ = false;
    parsed_.clear();
    parsed_bytes_ = 0;
    const auto body = [this, &finish](lua_State* lua) {
        if (!compiled_.contains(code_)) {
            if (luaL_loadbufferx(lua, code_->source.data(), code_->source.size(), ("=" + code_->name).c_str(),
                                 "t") != LUA_OK)
                lua_error(lua);
            compiled_[code_] = luaL_ref(lua, LUA_REGISTRYINDEX);
        }
        lua_pushboolean(lua, 0);
        lua_rawseti(lua, LUA_REGISTRYINDEX, record_table_);
        push_empty_table(lua, origins_);

        push_reference(lua, compiled_[code_]);
        if (push_empty_table(lua, scope_)) {
            push_reference(lua, scope_metatable_);
            lua_setmetatable(lua, -2);
        }
        lua_pushvalue(lua, -1);
        lua_insert(lua, 2);
        lua_call(lua, 1, 1);
        finish(lua);
    };
    try {
        sandbox_.protect(body, stop, ends_at_);
    } catch (const StageError& error) {
        if (error.error().kind == "timeout" && !stop.stop_requested())
            throw StageError("timeout", "the expression was stopped after " + to_string(timeout_));
        if (missed_field_) throw StageError("missing_field", error.what());
        if (const char* hint = hint_for_comparison(error.what()))
            throw StageError("expression", error.what() + std::string(hint));
        throw;
    }
}

bool Evaluator::holds(const Expression& condition, const Record& record, const std::stop_token& stop) {
    refuse_cells_for_numbers(condition, record);
    if (const std::optional<bool> quick = condition.quick ? condition.quick->holds(record) : std::nullopt)
        return *quick;
    bool result = false;
    run(condition, record, stop, [&](lua_State* lua) { result = lua_toboolean(lua, -1) != 0; });
    return result;
}

Json Evaluator::value_of(const Expression& expression, const Record& record, const std::stop_token& stop) {
    if (const Json* field = expression.sole_field ? record.find(*expression.sole_field) : nullptr)
        return *field;
    refuse_cells_for_numbers(expression, record);
    if (std::optional<Json> quick = expression.quick ? expression.quick->value_of(record) : std::nullopt)
        return std::move(*quick);
    Json result;
    run(expression, record, stop, [&](lua_State* lua) { result = pull_json(lua, -1, 1); });
    return result;
}

bool Evaluator::apply(const Script& script, Record& record, const std::stop_token& stop) {
    bool keeps = true;
    std::optional<Json> changed;
    run(script, record, stop, [&](lua_State* lua) {
        keeps = !lua_isboolean(lua, -1) || lua_toboolean(lua, -1) != 0;
        // The script may have put a new table in place of `record`.
        lua_pushliteral(lua, "record");
        if (lua_rawget(lua, 2) == LUA_TNIL && record_as_json_) push_record(lua);
        if (keeps && !lua_isnil(lua, -1)) changed = pull_json(lua, -1, 1);
    });
    if (!changed) return keeps;
    if (!changed->is(Json::Type::object) && (!changed->is(Json::Type::array) || !changed->array().empty())) {
        throw StageError("expression", "script: \"record\" must stay an object");
    }
    std::set<std::string_view> from_source;
    for (const Record::Field& field : record.fields()) {
        if (field.from_source) from_source.insert(field.name);
    }
    std::vector<Record::Field> fields;
    for (const Json::Member& member : changed->object())
        fields.push_back({member.name, member.value, from_source.contains(member.name)});
    record.replace_fields(std::move(fields));
    return true;
}

}  // namespace weirline::stages
