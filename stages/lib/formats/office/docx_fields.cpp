#include "lib/formats/office/docx_fields.hpp"

#include "lib/formats/office/symbol_fonts.hpp"
#include "lib/text/shifted_text.hpp"

#include <weirline/text.hpp>

#include <algorithm>
#include <cctype>

namespace weirline::stages {
namespace {

constexpr std::size_t deepest_field = 32;
constexpr std::size_t longest_instruction = 4096;

// Reads the switches of an EQ field, such as \f(1,2), and writes what they draw.
class Equation {
public:
    explicit Equation(std::string_view instruction)
        : rest_(instruction), separator_(instruction.find(';') == std::string_view::npos ? ',' : ';') {}

    std::string read(std::size_t depth = 0) {
        std::string text;
        for (std::size_t brackets = 0; !rest_.empty();) {
            const char next = rest_.front();
            if (depth > 0 && brackets == 0 && (next == ')' || next == separator_)) break;
            if (next == '\\' && rest_.size() > 1 && depth < deepest_field) {
                add_switch(text, depth);
                continue;
            }
            if (next == '(') ++brackets;
            if (next == ')' && brackets > 0) --brackets;
            text += take(1);
        }
        return text;
    }

private:
    std::string_view take(std::size_t size) {
        const std::string_view taken = rest_.substr(0, size);
        rest_.remove_prefix(taken.size());
        return taken;
    }

    void add_switch(std::string& text, std::size_t depth) {
        if (rest_[1] == '*') {
            // It sets the font or the size of ruby.
            take(rest_.find('\\', 1));
            return;
        }
        if (std::isalpha(static_cast<unsigned char>(rest_[1])) == 0) {
            text += take(2).substr(1);
            return;
        }
        std::size_t opening = rest_.find('(');
        while (opening != std::string_view::npos && rest_[opening - 1] == '\\')
            opening = rest_.find('(', opening + 1);
        const std::string options = ascii_lower(take(opening));
        std::vector<std::string> arguments;
        while (!rest_.empty() && take(1) != ")") arguments.emplace_back(trim(read(depth + 1)));
        if (!arguments.empty()) add_drawn(text, options, arguments);
    }

    void add_drawn(std::string& text, std::string_view options, std::vector<std::string>& arguments) const {
        const char kind = options[1];
        const auto has = [&](std::string_view option) {
            return options.find(option) != std::string_view::npos;
        };
        const std::size_t count = arguments.size();
        if (kind == 'f' && count == 2) {
            const bool is_alone = trim(text).empty() && trim(rest_).empty();
            const std::string fraction = as_operand(arguments[0]) + "/" + as_operand(arguments[1]);
            text += is_alone ? fraction : " (" + fraction + ")";
        } else if (kind == 'r') {
            text += count == 1 || arguments[0].empty() ? "√(" : " root(" + arguments[0] + ", ";
            text += arguments.back() + ")";
        } else if (kind == 's') {
            text += (has("\\do") ? lowered_mark : raised_mark) + arguments[0] + shift_end_mark;
            if (count > 1) text += lowered_mark + arguments[1] + shift_end_mark;
        } else if (kind == 'i' && count == 3) {
            text += has("\\su") ? "∑" : has("\\pr") ? "∏" : "∫";
            text +=
                lowered_mark + arguments[0] + shift_end_mark + raised_mark + arguments[1] + shift_end_mark;
            text += " " + arguments[2];
        } else if (kind == 'o' && count == 2 && arguments[0].starts_with(raised_mark) &&
                   arguments[0].ends_with(shift_end_mark)) {
            text += arguments[1] + "(" + arguments[0].substr(1, arguments[0].size() - 2) + ")";
        } else {
            std::string list;
            for (const std::string& argument : arguments) list += (list.empty() ? "" : ", ") + argument;
            text += kind == 'b' ? "(" + list + ")" : list;
        }
    }

    std::string_view rest_;
    char separator_;  // It is that of the author's locale.
};

// For `SYMBOL 179 \f "Symbol"`, without its first word.
std::string symbol_for(std::string_view arguments, std::size_t& unmapped) {
    const int code =
        arguments.starts_with("0x") ? integer_in(arguments.substr(2), 16) : integer_in(arguments);
    const std::size_t option = arguments.find("\\f");
    std::string_view font = option == std::string_view::npos ? "" : trim(arguments.substr(option + 2));
    font = font.starts_with('"') ? font.substr(1, font.find('"', 1) - 1) : font.substr(0, font.find(' '));
    return shown_in_font(utf8_of(static_cast<char32_t>(code)), font_named(font), unmapped);
}

}  // namespace

void DocxFields::begin() {
    // Only fields that were never ended pile up.
    if (open_.size() == deepest_field) open_.erase(open_.begin());
    open_.emplace_back();
}

void DocxFields::add_instruction(std::string_view text) {
    if (!open_.empty() && open_.back().instruction.size() < longest_instruction)
        open_.back().instruction += text;
}

void DocxFields::read_form(const XmlElement& element) {
    if (open_.empty()) return;
    Field& field = open_.back();
    const std::string_view name = element.name;
    if (name == "checkBox") field.is_checked = false;
    if (name == "checked" || name == "result" || (name == "default" && !field.has_value)) {
        if (field.is_checked) field.is_checked = is_on(value_of(element));
        field.entries_before_choice = std::max(integer_in(value_of(element)), 0);
        field.has_value = name != "default";
    }
    if (name == "listEntry" && field.entries_before_choice-- == 0)
        field.choice = value_of(element).substr(0, longest_instruction);
}

void DocxFields::note_result() {
    if (!open_.empty()) open_.back().has_result = true;
}

DocxFields::Shown DocxFields::end(std::size_t& unmapped) {
    if (open_.empty()) return {};
    const Field field = std::move(open_.back());
    open_.pop_back();
    if (field.has_result) return {};
    if (field.is_checked) return {*field.is_checked ? "☒" : "☐"};
    const std::string_view instruction = trim(field.instruction);
    const std::string name = ascii_lower(instruction.substr(0, instruction.find_first_of(" \\")));
    const std::string_view arguments = trim(instruction.substr(name.size()));
    if (name == "symbol") return {symbol_for(arguments, unmapped)};
    if (name == "eq") return {std::string(trim(Equation(arguments).read())), true};
    return {repair_utf8(field.choice)};
}

}  // namespace weirline::stages
