#include "lib/formats/office/office_math.hpp"

#include "lib/text/shifted_text.hpp"

#include <weirline/text.hpp>

#include <algorithm>
#include <array>

namespace weirline::stages {
namespace {

using Term = OfficeMath::Term;
using Terms = OfficeMath::Terms;
using Node = OfficeMath::Node;
using Shape = Term::Shape;

// Signs that bind less tightly than a slash or an index, so that neither needs brackets beside them.
constexpr auto loose_signs =
    std::to_array<std::string_view>({"+", "-", "−", "±", "∓", "=", "≠", "≈", "≡", "<", ">",
                                     "≤", "≥", "→", "⇒", "⇔", "∈", ",", ";", "×", "⋅", "·"});

bool is_digit(char byte) { return byte >= '0' && byte <= '9'; }
bool is_one_of(std::string_view bytes, char byte) { return bytes.find(byte) != std::string_view::npos; }

bool ends_loosely(std::string_view text) {
    return text.empty() || is_one_of("([{", text.back()) ||
           std::ranges::any_of(loose_signs, [&](std::string_view sign) { return text.ends_with(sign); });
}

bool starts_loosely(std::string_view text) {
    return text.empty() || is_one_of(")]}", text.front()) || text == "." ||
           std::ranges::any_of(loose_signs, [&](std::string_view sign) { return text.starts_with(sign); });
}

std::string bracketed(std::string_view text) { return "(" + std::string(text) + ")"; }

// Beside a slash or as a power, several letters are a product and need brackets.
std::string as_factor(std::string_view text) {
    std::string operand = as_operand(text);
    const bool is_letters =
        count_code_points(operand) > 1 && !operand.starts_with('(') && !is_digit(operand.back());
    return is_letters ? bracketed(operand) : operand;
}

std::string in_one_pair_of_brackets(std::string_view text) {
    std::string operand = as_operand(text);
    return operand.starts_with('(') ? operand : bracketed(operand);
}

std::string joined(const Terms& terms) {
    std::string line;
    for (std::size_t index = 0; index < terms.size(); ++index) {
        const Term& term = terms[index];
        const std::string_view next = index + 1 < terms.size() ? trim(terms[index + 1].text) : "";
        if (term.shape == Shape::fraction) {
            const std::string_view before = trim(line);
            // A whole number before a fraction of whole numbers makes a mixed number: 2 1/2.
            const bool is_mixed = index > 0 && terms[index - 1].shape == Shape::plain && !before.empty() &&
                                  is_digit(before.back()) &&
                                  term.text.find_first_not_of("0123456789/") == std::string::npos;
            const bool is_bare = (is_mixed || ends_loosely(before)) && starts_loosely(next);
            if (is_mixed && !line.ends_with(' ')) line += ' ';
            line += is_bare ? term.text : bracketed(term.text);
        } else {
            line += term.shape == Shape::matrix ? "[" + term.text + "]" : term.text;
        }
        if (term.shape == Shape::indexed && !starts_loosely(next) && !terms[index + 1].text.starts_with(' '))
            line += ' ';
    }
    return std::string(trim(line));
}

void append(Terms& terms, Term term) {
    if (term.text.empty()) return;
    if (term.shape == Shape::plain && !terms.empty() && terms.back().shape == Shape::plain) {
        terms.back().text += term.text;
    } else {
        terms.push_back(std::move(term));
    }
}

// The arguments and properties of a finished element, and the term that they make.
class Structure {
public:
    explicit Structure(const Node& node) : node_(node) {}

    Terms terms() const {
        const std::string& name = node_.name;
        if (node_.is_deleted) return contents();
        if (name == "f") return {fraction()};
        if (name == "sSup" || name == "sSub" || name == "sSubSup") return scripted(indices("sub", "sup"));
        if (name == "limLow") return {{as_operand(text("e")) + indices("lim", ""), Shape::indexed}};
        if (name == "limUpp") return {{as_operand(text("e")) + indices("", "lim"), Shape::indexed}};
        if (name == "sPre") return {{bracketed(indices("sub", "sup")) + text("e"), Shape::indexed}};
        if (name == "rad") return {root()};
        if (name == "nary") return large_operator();
        if (name == "d") return delimited();
        if (name == "func") return {{text("fName") + in_one_pair_of_brackets(text("e")), Shape::closed}};
        if (name == "m") return {{list("; "), Shape::matrix}};
        if (name == "eqArr") return {equations()};
        if (name == "acc") return {{as_factor(text("e")) + property("chr", "\u0302")}};
        if (name == "bar") return {barred()};
        if (name == "groupChr") return {{property("chr", "⏟") + bracketed(text("e")), Shape::closed}};
        if (name == "phant" && !is_on(property("show", "1"))) return {};
        if (name == "borderBox" && (is_set("strikeH") || is_set("strikeBLTR") || is_set("strikeTLBR")))
            return {{"~~" + text("e") + "~~", Shape::closed}};
        return contents();
    }

    std::string list(std::string_view separator) const {
        std::string all;
        for (const auto& argument : node_.arguments)
            all.append(&argument == node_.arguments.data() ? "" : separator).append(joined(argument.second));
        return all;
    }

private:
    const Terms& argument(std::string_view name) const {
        static const Terms none;
        for (const auto& [own_name, terms] : node_.arguments) {
            if (own_name == name) return terms;
        }
        return none;
    }

    std::string text(std::string_view name) const {
        return is_set(std::string(name) + "Hide") ? "" : joined(argument(name));
    }

    std::string property(std::string_view name, std::string_view usual) const {
        const auto found = node_.properties.find(name);
        return found == node_.properties.end() ? std::string(usual) : found->second;
    }

    bool is_set(std::string_view name) const { return is_on(property(name, "0")); }

    // For a run, a box, or an element that is not known.
    Terms contents() const {
        Terms all = node_.terms;
        for (const auto& [name, terms] : node_.arguments) {
            for (const Term& term : terms) append(all, term);
        }
        return all;
    }

    Term fraction() const {
        const std::string above = text("num");
        const std::string below = text("den");
        if (above.empty() && below.empty()) return {};
        // Without a bar it is a stack, such as a binomial coefficient. Word's own linear form has this sign.
        const char* bar = property("type", "") == "noBar" ? "¦" : "/";
        return {as_factor(above) + bar + as_factor(below), Shape::fraction};
    }

    std::string indices(std::string_view lower_name, std::string_view upper_name) const {
        const std::string lower = text(lower_name);
        const std::string upper = text(upper_name);
        const std::string written = lower.empty() ? "" : "_" + as_operand(lower);
        constexpr auto raised_by_nature =
            std::to_array<std::string_view>({"", "'", "''", "′", "′′", "″", "°"});
        if (std::ranges::find(raised_by_nature, upper) != raised_by_nature.end()) return written + upper;
        return written + "^" + as_factor(upper);
    }

    // Typed text gets no brackets, since Word draws none: the base "mc" with the power 2 reads as mc^2.
    Terms scripted(const std::string& written) const {
        const Terms& base = argument("e");
        if (written.empty()) return base;
        const bool is_open =
            !base.empty() && (base.back().shape == Shape::fraction || base.back().shape == Shape::indexed);
        if (is_open || base.empty())
            return {{(is_open ? bracketed(joined(base)) : "") + written, Shape::indexed}};
        Terms all = base;
        all.back() = {joined({base.back()}) + written, Shape::indexed};
        return all;
    }

    Term root() const {
        const std::string degree = text("deg");
        if (degree.empty()) return {"√" + in_one_pair_of_brackets(text("e")), Shape::closed};
        return {" root(" + degree + ", " + text("e") + ")", Shape::closed};
    }

    Terms large_operator() const {
        const std::string sign = property("chr", "");
        Terms all{{(sign.empty() ? "∫" : sign) + indices("sub", "sup") + " ", Shape::closed}};
        for (const Term& term : argument("e")) all.push_back(term);
        return all;
    }

    Terms delimited() const {
        const std::string opening = property("begChr", "(");
        const std::string closing = property("endChr", ")");
        const Terms& first = argument("e");
        const bool is_alone = node_.arguments.size() == 1;
        if (is_alone && opening.empty() && closing.empty()) return first;
        const bool is_matrix = is_alone && first.size() == 1 && first[0].shape == Shape::matrix;
        const std::string inside = is_matrix ? first[0].text : list(property("sepChr", "|"));
        // The brace of a list of cases has no partner, but on a line the list needs an end.
        return {{opening + inside + (opening == "{" && closing.empty() ? "}" : closing), Shape::closed}};
    }

    Term equations() const {
        std::string rows = list("; ");
        // An ampersand only aligns the rows.
        std::ranges::replace(rows, '&', ' ');
        return {rows, Shape::fraction};
    }

    Term barred() const {
        const bool is_above = property("pos", "") == "top";
        const std::string base = text("e");
        if (count_code_points(base) == 1) return {base + (is_above ? "\u0305" : "\u0332")};
        return {(is_above ? " overline" : " underline") + bracketed(base), Shape::closed};
    }

    const Node& node_;
};

bool is_argument(std::string_view name) {
    constexpr auto names =
        std::to_array<std::string_view>({"e", "num", "den", "sub", "sup", "deg", "lim", "fName"});
    return std::ranges::find(names, name) != names.end();
}

}  // namespace

void OfficeMath::start(const XmlElement& element) {
    const std::string_view value = value_of(element);
    size_.add(sizeof(Term) + element.name.size() + value.size());
    if (property_depth_ == 0 && (open_.empty() || !element.name.ends_with("Pr"))) {
        open_.push_back({std::string(element.name)});
    } else if (++property_depth_ == 2) {
        open_.back().properties[std::string(element.name)] = value;
    }
}

void OfficeMath::add_text(std::string_view text) {
    size_.add(text.size());
    append(open_.back().terms, {std::string(text)});
}

void OfficeMath::delete_structure() {
    if (property_depth_ > 1) open_.back().is_deleted = true;
}

std::optional<std::string> OfficeMath::end() {
    if (property_depth_ > 0) {
        --property_depth_;
        return std::nullopt;
    }
    Node node = std::move(open_.back());
    open_.pop_back();
    if (open_.empty()) return joined(Structure(node).terms());
    Node& parent = open_.back();
    if (is_argument(node.name)) {
        parent.arguments.emplace_back(node.name, std::move(node.terms));
    } else if (node.name == "mr") {
        parent.arguments.emplace_back(node.name, Terms{{Structure(node).list(", ")}});
    } else {
        for (Term& term : Structure(node).terms()) append(parent.terms, std::move(term));
    }
    return std::nullopt;
}

}  // namespace weirline::stages
