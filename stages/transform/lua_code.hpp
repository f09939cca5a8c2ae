#pragma once

#include "transform/quick_expression.hpp"

#include <weirline/config.hpp>

#include <optional>
#include <set>
#include <string>

namespace weirline::stages {

// An expression or a script from a pipeline file, known to compile.
struct LuaCode {
    enum class Form { expression, script };

    // Throws ConfigError.
    static LuaCode check(const Config& config, Form form);

    std::string name;    // The key that it stands under, for messages.
    std::string source;  // A chunk that takes its scope as its argument.
    // The names that it calls, or uses as a library. `type(x)` means Lua's function, whatever fields
    // the record has, and `type == "x"` means the field.
    std::set<std::string, std::less<>> called;
    // Set if the expression is only a field's name, whose value can then be copied exactly.
    std::optional<FieldPath> sole_field;
};

struct Expression : LuaCode {
    std::shared_ptr<const QuickExpression> quick{};  // Null unless it is that simple.
    // The fields that it tests for being a certain number, as in `id == 5`, each with that number.
    std::vector<std::pair<std::string, std::string>> equated{};
};
struct Script : LuaCode {};

void read_config(const Config& config, Expression& expression);
void read_config(const Config& config, Script& script);

}  // namespace weirline::stages
