#include "transform/lua_values.hpp"

#include "transform/lua_numbers.hpp"

#include <weirline/text.hpp>
#include <weirline/units.hpp>

#include <algorithm>
#include <cmath>

namespace weirline::stages {
namespace {

constexpr int stack_for_a_level = 6;
// A table may hold another many times over, and so stand for far more than Lua's own memory limit.
constexpr Bytes largest_result = mebibytes(256);

const Json* origin_of(lua_State* lua, int index, int origins) {
    lua_pushvalue(lua, index);
    lua_rawget(lua, origins);
    const auto* origin = static_cast<const Json*>(lua_touserdata(lua, -1));
    lua_pop(lua, 1);
    return origin;
}

// Notes the digits that the double on top of the stack came from. Two spellings of one double cancel out.
void remember_digits(lua_State* lua, const Json& number, int origins) {
    if (lua_type(lua, -1) != LUA_TNUMBER || lua_isinteger(lua, -1) != 0 || std::isnan(lua_tonumber(lua, -1)))
        return;
    lua_pushvalue(lua, -1);
    const bool is_new = lua_rawget(lua, origins) == LUA_TNIL;
    const auto* earlier = static_cast<const Json*>(lua_touserdata(lua, -1));
    const bool is_clear = is_new || (earlier != nullptr && earlier->text() == number.text());
    lua_copy(lua, -2, -1);
    lua_pushlightuserdata(lua, is_clear ? const_cast<Json*>(&number) : nullptr);
    lua_rawset(lua, origins);
}

bool has_more_digits_than_a_double(std::string_view token) {
    constexpr std::ptrdiff_t digits_of_a_double = 17;
    if (std::ssize(token) <= digits_of_a_double) return false;
    token = token.substr(0, token.find_first_of("eE"));
    token.remove_prefix(std::min(token.find_first_not_of("-0."), token.size()));
    return std::ssize(token) - std::ranges::count(token, '.') > digits_of_a_double;
}

bool is_unchanged_number(lua_State* lua, int index, const Json& before) {
    push_number(lua, before);
    const bool same = lua_rawequal(lua, index, -1) != 0;
    lua_pop(lua, 1);
    return same;
}

struct Keys {
    std::vector<std::string> names;
    lua_Integer largest_index = 0;
    lua_Integer indexes = 0;
};

Keys keys_of(lua_State* lua, int index) {
    Keys keys;
    for (lua_pushnil(lua); lua_next(lua, index) != 0; lua_pop(lua, 1)) {
        if (lua_type(lua, -2) == LUA_TSTRING) {
            std::size_t size = 0;
            const char* name = lua_tolstring(lua, -2, &size);
            keys.names.emplace_back(name, size);
        } else if (lua_isinteger(lua, -2) != 0 && lua_tointeger(lua, -2) > 0) {
            keys.largest_index = std::max(keys.largest_index, lua_tointeger(lua, -2));
            ++keys.indexes;
        } else {
            luaL_error(lua, "a table's keys must be text, or count from 1");
        }
    }
    return keys;
}

// Lua cannot see the nulls at a list's end, so they stay if the list still ends where it did.
lua_Integer length_with_nulls(lua_Integer largest_index, const Json* origin) {
    if (origin == nullptr) return largest_index;
    const Json::Array& elements = origin->array();
    const auto last = std::ranges::find_if(elements.rbegin(), elements.rend(),
                                           [](const Json& element) { return !element.is(Json::Type::null); });
    return elements.rend() - last == largest_index ? std::ssize(elements) : largest_index;
}

class Puller {
public:
    Puller(lua_State* lua, int origins) : lua_(lua), origins_(origins) {}

    Json pull(int index, const Json* before, std::size_t depth) {
        spend(sizeof(Json));
        switch (lua_type(lua_, index)) {
            case LUA_TNIL: return {};
            case LUA_TBOOLEAN: return lua_toboolean(lua_, index) != 0;
            case LUA_TNUMBER: return pull_number(index, before);
            case LUA_TUSERDATA: return Json::from_number_token(long_integer_at(lua_, index)).value_or(Json());
            case LUA_TSTRING: return pull_string(index, before);
            case LUA_TTABLE: return pull_table(index, depth);
            default:
                luaL_error(lua_, "a %s cannot be a field's value", luaL_typename(lua_, index));
                return {};
        }
    }

private:
    void spend(std::size_t bytes) {
        spent_ += bytes;
        if (spent_ > largest_result.count)
            luaL_error(lua_, "the result is larger than %s", to_string(largest_result).c_str());
    }

    Json pull_number(int index, const Json* before) {
        if (before != nullptr && before->is(Json::Type::number) && is_unchanged_number(lua_, index, *before))
            return *before;
        if (lua_isinteger(lua_, index) != 0) return lua_tointeger(lua_, index);
        if (const Json* origin = origin_of(lua_, index, origins_)) return *origin;
        const double number = lua_tonumber(lua_, index);
        if (!std::isfinite(number)) luaL_error(lua_, "the result is not a finite number");
        return Json::from_double(number);
    }

    Json pull_string(int index, const Json* before) {
        std::size_t size = 0;
        const char* bytes = lua_tolstring(lua_, index, &size);
        const std::string_view text(bytes, size);
        if (before != nullptr && before->is(Json::Type::string) && before->text() == text) return *before;
        spend(size);
        return std::string(text);
    }

    Json pull_table(int index, std::size_t depth) {
        if (depth > Json::deepest) luaL_error(lua_, "a table is nested too deeply, or holds itself");
        luaL_checkstack(lua_, stack_for_a_level, nullptr);
        const Json* origin = origin_of(lua_, index, origins_);
        Keys keys = keys_of(lua_, index);
        if (keys.indexes > 0 && !keys.names.empty())
            luaL_error(lua_, "a table cannot be both a list and an object");
        const bool was_object = origin != nullptr && origin->is(Json::Type::object);
        if (!keys.names.empty() || (keys.indexes == 0 && was_object))
            return pull_object(index, std::move(keys.names), origin, depth);

        Json::Array elements;
        const lua_Integer length = length_with_nulls(keys.largest_index, origin);
        for (lua_Integer position = 1; position <= length; ++position) {
            const bool had = origin != nullptr && position <= std::ssize(origin->array());
            lua_rawgeti(lua_, index, position);
            elements.push_back(
                pull(lua_gettop(lua_), had ? &origin->array()[position - 1] : nullptr, depth + 1));
            lua_pop(lua_, 1);
        }
        return elements;
    }

    // Old members keep their order. New ones follow by name, since a table has no order of its own.
    Json pull_object(int index, std::vector<std::string> names, const Json* origin, std::size_t depth) {
        std::ranges::sort(names);
        std::vector<bool> placed(names.size());
        Json::Object members;
        const auto add = [&](const std::string& name, const Json* before) {
            spend(name.size());
            lua_pushlstring(lua_, name.data(), name.size());
            lua_rawget(lua_, index);
            members.push_back({repair_utf8(name), pull(lua_gettop(lua_), before, depth + 1)});
            lua_pop(lua_, 1);
        };
        const Json none;
        for (const Json::Member& member : (origin == nullptr ? none : *origin).object()) {
            const auto found = std::ranges::lower_bound(names, member.name);
            const bool present = found != names.end() && *found == member.name;
            if (present) placed[found - names.begin()] = true;
            if (present || member.value.is(Json::Type::null)) add(member.name, &member.value);
        }
        for (std::size_t position = 0; position < names.size(); ++position) {
            if (!placed[position]) add(names[position], nullptr);
        }
        return members;
    }

    lua_State* lua_;
    int origins_;
    std::size_t spent_ = 0;
};

void push_value(lua_State* lua, const Json& value, int origins) {
    luaL_checkstack(lua, stack_for_a_level, nullptr);
    switch (value.type()) {
        case Json::Type::null: lua_pushnil(lua); return;
        case Json::Type::boolean: lua_pushboolean(lua, static_cast<int>(value.is_true())); return;
        case Json::Type::number:
            push_number(lua, value);
            if (has_more_digits_than_a_double(value.text())) remember_digits(lua, value, origins);
            return;
        case Json::Type::string: lua_pushlstring(lua, value.text().data(), value.text().size()); return;
        case Json::Type::array:
        case Json::Type::object: break;
    }
    lua_createtable(lua, static_cast<int>(value.array().size()), static_cast<int>(value.object().size()));
    lua_Integer position = 0;
    for (const Json& element : value.array()) {
        push_value(lua, element, origins);
        lua_rawseti(lua, -2, ++position);
    }
    for (const Json::Member& member : value.object()) {
        lua_pushlstring(lua, member.name.data(), member.name.size());
        push_value(lua, member.value, origins);
        lua_rawset(lua, -3);
    }
    lua_pushvalue(lua, -1);
    lua_pushlightuserdata(lua, const_cast<Json*>(&value));
    lua_rawset(lua, origins);
}

}  // namespace

void push_json(lua_State* lua, const Json& value, int origins) {
    push_value(lua, value, origins);
    // Inside a table, doing so for every number would double the cost of a vector.
    if (value.is(Json::Type::number)) remember_digits(lua, value, origins);
}

Json pull_json(lua_State* lua, int index, int origins, const Json* before) {
    return Puller(lua, origins).pull(lua_absindex(lua, index), before, 0);
}

lua_Integer list_length(lua_State* lua, int index, int origins) {
    const Keys keys = keys_of(lua, index);
    if (!keys.names.empty()) return std::ssize(keys.names);
    return length_with_nulls(keys.largest_index, origin_of(lua, index, origins));
}

}  // namespace weirline::stages
