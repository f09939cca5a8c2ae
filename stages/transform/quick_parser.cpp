#include "transform/quick_expression.hpp"

#include <weirline/text.hpp>

#include <algorithm>
#include <array>
#include <cctype>

namespace weirline::stages {
namespace {

using QuickOp = QuickExpression::Op;

constexpr std::size_t longest_quick_code = 400;  // It also bounds the depth of the recursion.
constexpr int unary_priority = 6;

struct BinaryOperator {
    std::string_view spelling;
    QuickOp op;
    int priority;
};

constexpr std::array<BinaryOperator, 12> binary_operators{{{"or", QuickOp::logical_or, 1},
                                                           {"and", QuickOp::logical_and, 2},
                                                           {"==", QuickOp::equal, 3},
                                                           {"~=", QuickOp::unequal, 3},
                                                           {"<=", QuickOp::at_most, 3},
                                                           {">=", QuickOp::at_least, 3},
                                                           {"<", QuickOp::less, 3},
                                                           {">", QuickOp::greater, 3},
                                                           {"+", QuickOp::add, 4},
                                                           {"-", QuickOp::subtract, 4},
                                                           {"*", QuickOp::multiply, 5},
                                                           {"/", QuickOp::divide, 5}}};

bool is_word_byte(char byte) {
    return std::isalnum(static_cast<unsigned char>(byte)) != 0 || byte == '_' || byte == '.';
}

struct NeedsLua {};

class QuickParser {
public:
    explicit QuickParser(std::string_view code) : rest_(code) {}

    std::vector<QuickExpression::Node> parse() {
        expression(0);
        if (!take("") || !rest_.empty()) throw NeedsLua();
        return std::move(nodes_);
    }

private:
    bool take(std::string_view token) {
        while (!rest_.empty() && is_ascii_space(rest_.front())) rest_.remove_prefix(1);
        if (!rest_.starts_with(token)) return false;
        if (!token.empty() && is_word_byte(token.back()) && rest_.size() > token.size() &&
            is_word_byte(rest_[token.size()]))
            return false;
        rest_.remove_prefix(token.size());
        return true;
    }

    std::size_t add(QuickExpression::Node node) {
        nodes_.push_back(std::move(node));
        return nodes_.size() - 1;
    }

    std::size_t expression(int above) {
        std::size_t left = take("not") ? add({QuickOp::logical_not, expression(unary_priority)})
                           : take("-") ? add({QuickOp::negate, expression(unary_priority)})
                                       : operand();
        while (true) {
            const auto* const next = std::ranges::find_if(binary_operators, [&](const BinaryOperator& one) {
                return one.priority > above && take(one.spelling);
            });
            if (next == binary_operators.end()) return left;
            left = add({next->op, left, expression(next->priority)});
        }
    }

    std::size_t in_brackets() {
        const std::size_t inner = expression(0);
        if (!take(")")) throw NeedsLua();
        return inner;
    }

    std::size_t operand() {
        if (take("(")) return in_brackets();
        if (take("tonumber(")) return add({QuickOp::to_number, in_brackets()});
        if (take("words(")) return add({QuickOp::words, in_brackets()});
        if (take("len(")) return add({QuickOp::length, in_brackets()});
        if (rest_.find_first_of("'\"") == 0) {
            const std::string_view text = rest_.substr(1, rest_.find(rest_.front(), 1) - 1);
            rest_.remove_prefix(text.size() + 2);
            return add({.literal = Json::from_text(text)});
        }
        const std::string word(rest_.begin(), std::ranges::find_if_not(rest_, is_word_byte));
        rest_.remove_prefix(word.size());
        if (word == "nil") return add({});
        if (word == "true" || word == "false") return add({.literal = word == "true"});
        if (const std::optional<Json> number = Json::from_number_token(word))
            return add({.literal = *number});
        if (word.empty() || word.front() <= '9' || word.find("..") != std::string::npos ||
            word.ends_with('.'))
            throw NeedsLua();
        std::vector<std::string> path = FieldPath(word).parts();
        // These mean something else to Lua, whatever fields the record has.
        for (const std::string_view name :
             {"record", "_ENV", "function", "tonumber", "len", "string", "math", "utf8"}) {
            if (path.front() == name) throw NeedsLua();
        }
        return add({.op = QuickOp::field, .path = std::move(path)});
    }

    std::string_view rest_;
    std::vector<QuickExpression::Node> nodes_;
};

}  // namespace

std::shared_ptr<const QuickExpression> QuickExpression::compile(std::string_view code) try {
    if (code.size() > longest_quick_code || code.find('\\') != std::string_view::npos ||
        code.find("--") != std::string_view::npos)
        return nullptr;
    return std::make_shared<const QuickExpression>(QuickParser(code).parse());
} catch (const NeedsLua&) {
    return nullptr;
}

}  // namespace weirline::stages
