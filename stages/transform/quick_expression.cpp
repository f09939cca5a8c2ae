#include "transform/quick_expression.hpp"

#include "transform/word_count.hpp"

#include <weirline/text.hpp>

#include <algorithm>
#include <charconv>
#include <cmath>

namespace weirline::stages {
namespace {

using Op = QuickExpression::Op;

// A Lua value, or `unsure`.
struct Operand {
    enum class Kind { unsure, nil, boolean, integer, real, text };

    bool is_sure() const { return kind != Kind::unsure; }
    bool is_number() const { return kind == Kind::integer || kind == Kind::real; }
    bool is_true() const { return kind != Kind::nil && (kind != Kind::boolean || whole != 0); }
    double as_real() const { return kind == Kind::real ? real : static_cast<double>(whole); }

    Kind kind = Kind::unsure;
    std::int64_t whole = 0;
    double real = 0;
    const Json* text = nullptr;
};
using OperandKind = Operand::Kind;

Operand truth(bool holds) { return {OperandKind::boolean, holds ? 1 : 0}; }
// Below this, an integer is also a double, and a sum of two cannot overflow.
Operand exact(double number, bool is_whole) {
    if (!is_whole)
        return std::isfinite(number) ? Operand{.kind = OperandKind::real, .real = number} : Operand();
    return std::abs(number) < 0x1p53 ? Operand{OperandKind::integer, static_cast<std::int64_t>(number)}
                                     : Operand();
}

Operand number_operand(std::string_view digits) {
    if (std::int64_t whole = 0; !digits.empty()) {
        const auto [end, problem] = std::from_chars(digits.begin(), digits.end(), whole);
        if (end == digits.end())
            return problem == std::errc() ? exact(static_cast<double>(whole), true) : Operand();
    }
    double real = 0;
    const auto [end, problem] = std::from_chars(digits.begin(), digits.end(), real);
    return problem == std::errc() && end == digits.end() ? exact(real, false) : Operand();
}

Operand operand_of(const Json& value) {
    switch (value.type()) {
        case Json::Type::null: return {OperandKind::nil};
        case Json::Type::boolean: return truth(value.is_true());
        case Json::Type::number: return number_operand(value.text());
        case Json::Type::string: return {.kind = OperandKind::text, .text = &value};
        default: return {};
    }
}

// Arithmetic takes text that spells a number.
Operand coerced(const Operand& value) {
    return value.kind == OperandKind::text ? number_operand(value.text->text())
           : value.is_number()             ? value
                                           : Operand();
}

Operand calculated(Op op, const Operand& left, const Operand& right) {
    if (!left.is_sure() || !right.is_sure()) return {};
    const bool is_whole = left.kind == OperandKind::integer && right.kind == OperandKind::integer;
    switch (op) {
        case Op::add: return exact(left.as_real() + right.as_real(), is_whole);
        case Op::subtract: return exact(left.as_real() - right.as_real(), is_whole);
        case Op::multiply: return exact(left.as_real() * right.as_real(), is_whole);
        default: return exact(left.as_real() / right.as_real(), false);
    }
}

Operand compared(Op op, const Operand& left, const Operand& right) {
    const bool are_numbers = left.is_number() && right.is_number();
    if (op == Op::equal || op == Op::unequal) {
        const bool is_equal = are_numbers
                                  ? left.as_real() == right.as_real()
                                  : left.kind == right.kind && (left.kind == OperandKind::text
                                                                    ? left.text->text() == right.text->text()
                                                                    : left.whole == right.whole);
        return truth(is_equal == (op == Op::equal));
    }
    if (!are_numbers) return {};
    const double low = (op == Op::less || op == Op::at_most ? left : right).as_real();
    const double high = (op == Op::less || op == Op::at_most ? right : left).as_real();
    return truth(op == Op::less || op == Op::greater ? low < high : low <= high);
}

class QuickRun {
public:
    QuickRun(const std::vector<QuickExpression::Node>& nodes, const Record& record)
        : nodes_(nodes), record_(record) {}

    Operand value(std::size_t index) {
        const QuickExpression::Node& node = nodes_[index];
        if (node.op == Op::literal) return operand_of(node.literal);
        if (node.op == Op::field) return field(node.path);
        const Operand left = value(node.left);
        if (!left.is_sure()) return left;
        switch (node.op) {
            case Op::logical_not: return truth(!left.is_true());
            case Op::negate: return calculated(Op::multiply, coerced(left), {OperandKind::integer, -1});
            case Op::to_number: return coerced(left);
            case Op::length:
            case Op::words: {
                const auto count = node.op == Op::length ? count_code_points : count_words;
                return left.kind == OperandKind::text
                           ? exact(static_cast<double>(count(left.text->text())), true)
                           : Operand();
            }
            case Op::logical_or: return left.is_true() ? left : value(node.right);
            case Op::logical_and: return left.is_true() ? value(node.right) : left;
            default: break;
        }
        const Operand right = value(node.right);
        if (!right.is_sure()) return right;
        return node.op >= Op::add ? calculated(node.op, coerced(left), coerced(right))
                                  : compared(node.op, left, right);
    }

    // Lua gives a result that equals a field's number the digits of that field.
    bool may_take_other_digits(double result, std::string_view digits) const {
        const std::size_t noted = std::min(reals_read_, reals_.size());
        return reads_below_ || reals_read_ > noted ||
               std::ranges::any_of(std::span(reals_).first(noted), [&](const auto& real) {
                   return real.first == result && real.second->text() != digits;
               });
    }

private:
    Operand field(const std::vector<std::string>& path) {
        const Json* found = record_.find(std::string_view(path.front()));
        for (std::size_t part = 1; part < path.size(); ++part) {
            if (found == nullptr || !found->is(Json::Type::object)) return {};
            found = found->find(path[part]);
            reads_below_ = true;
            if (found == nullptr && part + 1 == path.size()) return {OperandKind::nil};
        }
        const Operand operand = found == nullptr ? Operand() : operand_of(*found);
        if (operand.kind == OperandKind::real && reals_read_++ < reals_.size())
            reals_.at(reals_read_ - 1) = {operand.real, found};
        return operand;
    }

    const std::vector<QuickExpression::Node>& nodes_;
    const Record& record_;
    std::array<std::pair<double, const Json*>, 4> reals_{};
    std::size_t reals_read_ = 0;
    bool reads_below_ = false;
};

}  // namespace

std::optional<bool> QuickExpression::holds(const Record& record) const {
    const Operand result = QuickRun(nodes_, record).value(nodes_.size() - 1);
    return result.is_sure() ? std::optional(result.is_true()) : std::nullopt;
}

std::optional<Json> QuickExpression::value_of(const Record& record) const {
    QuickRun run(nodes_, record);
    const Operand result = run.value(nodes_.size() - 1);
    switch (result.kind) {
        case OperandKind::nil: return Json();
        case OperandKind::boolean: return Json(result.whole != 0);
        case OperandKind::integer: return Json(result.whole);
        case OperandKind::text: return *result.text;
        case OperandKind::real: {
            Json number = Json::from_double(result.real);
            if (run.may_take_other_digits(result.real, number.text())) return std::nullopt;
            return number;
        }
        default: return std::nullopt;
    }
}

}  // namespace weirline::stages
