#pragma once

#include "transform/lua_code.hpp"
#include "transform/lua_sandbox.hpp"

#include <weirline/record.hpp>

#include <list>
#include <map>

namespace weirline::stages {

// Runs Lua code with a record's fields in scope. Nothing carries over from one record to the next.
// Errors are StageErrors. For one thread at a time; the code must outlive the evaluator.
class Evaluator {
public:
    Evaluator();

    // The calls from now on share this time. Until it is set, only the stop token ends a call.
    void allow(Duration timeout);

    bool holds(const Expression& condition, const Record& record, const std::stop_token& stop);
    Json value_of(const Expression& expression, const Record& record, const std::stop_token& stop);
    // Returns false if the script drops the record.
    bool apply(const Script& script, Record& record, const std::stop_token& stop);

private:
    // `finish` finds three values on the stack: the origins, the scope and the code's result.
    void run(const LuaCode& code, const Record& record, const std::stop_token& stop,
             const std::function<void(lua_State*)>& finish);
    void push_record(lua_State* lua);

    static Evaluator& self(lua_State* lua);
    static int look_up(lua_State* lua);
    static int get(lua_State* lua);
    static int len(lua_State* lua);
    static int json(lua_State* lua);
    static int from_json(lua_State* lua);

    Duration timeout_{};
    TimePoint ends_at_ = TimePoint::max();
    LuaSandbox sandbox_;
    std::map<const LuaCode*, int> compiled_;
    int scope_metatable_ = 0;
    int origins_ = 0;
    int scope_ = 0;
    int record_table_ = 0;

    // Of the call under way.
    const LuaCode* code_ = nullptr;
    const Record* record_ = nullptr;
    std::optional<Json> record_as_json_;  // Set once the code has asked for `record`.
    bool missed_field_ = false;
    JsonParser parser_;
    std::list<Json> parsed_;  // Lua's tables refer to these.
    std::size_t parsed_bytes_ = 0;
};

}  // namespace weirline::stages
