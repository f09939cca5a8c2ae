#pragma once

#include <weirline/record.hpp>

namespace weirline::stages {

// Most expressions only compare fields or do sums with them, and a call into Lua costs ten times as much as
// that. This works such an expression out directly. Wherever it is not certain to agree with Lua, an error
// included, it gives nothing, and Lua is asked.
class QuickExpression {
public:
    // `code` is valid Lua. Null unless it has only fields, literals, operators, tonumber(), len() and
    // words().
    static std::shared_ptr<const QuickExpression> compile(std::string_view code);

    std::optional<bool> holds(const Record& record) const;
    std::optional<Json> value_of(const Record& record) const;

    enum class Op {
        literal,
        field,
        logical_not,
        negate,
        to_number,
        length,
        words,
        logical_or,
        logical_and,
        equal,
        unequal,
        less,
        at_most,
        greater,
        at_least,
        add,
        subtract,
        multiply,
        divide
    };
    struct Node {
        Op op = Op::literal;
        std::size_t left = 0;
        std::size_t right = 0;
        Json literal{};
        std::vector<std::string> path{};
    };

    // A node's operands stand before it, and the last node is the whole.
    explicit QuickExpression(std::vector<Node> nodes) : nodes_(std::move(nodes)) {}

private:
    std::vector<Node> nodes_;
};

}  // namespace weirline::stages
