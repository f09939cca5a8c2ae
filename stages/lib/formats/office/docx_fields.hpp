#pragma once

#include "lib/formats/office/office_package.hpp"

#include <vector>

namespace weirline::stages {

// Most fields store the text that they show. This works it out for those that do not: the check boxes and
// drop-down lists of forms, SYMBOL, and EQ, which is an older way to write formulas and ruby.
class DocxFields {
public:
    struct Shown {
        std::string text;
        bool is_formula = false;
    };

    void begin();
    void add_instruction(std::string_view text);
    // Takes what an element within `ffData` says.
    void read_form(const XmlElement& element);
    // Tells the innermost field that it has stored its text.
    void note_result();
    // What the field shows beside any stored text.
    Shown end(std::size_t& unmapped);

private:
    struct Field {
        std::string instruction;
        std::optional<bool> is_checked;
        std::string choice;
        int entries_before_choice = 0;
        bool has_value = false;  // Its default does not count.
        bool has_result = false;
    };

    std::vector<Field> open_;
};

}  // namespace weirline::stages
