#pragma once

#include "lib/formats/office/office_package.hpp"

#include <vector>

namespace weirline::stages {

// Writes one formula of Office Math (OMML) on a line, with the brackets that keep its value:
// (-b±√(b^2-4ac))/(2a). The reader of the host format passes on the elements from `oMath` to its end, and the
// text of their runs, since only the host knows which runs are shown and in what font.
class OfficeMath {
public:
    // Part of a formula. Its shape says what it needs to stay apart from its neighbours.
    struct Term {
        enum class Shape {
            plain,     // Typed text.
            closed,    // It ends in a bracket or a space.
            indexed,   // It ends in an index or a limit.
            fraction,  // It has a slash, or the semicolons of rows, outside of any brackets.
            matrix     // Rows that have no brackets yet.
        };
        std::string text;
        Shape shape = Shape::plain;
    };
    using Terms = std::vector<Term>;

    // An element that has not ended yet.
    struct Node {
        std::string name;
        Terms terms{};
        std::vector<std::pair<std::string, Terms>> arguments{};
        std::map<std::string, std::string, std::less<>> properties{};
        bool is_deleted = false;
    };

    static bool owns(const XmlElement& element) { return element.space.ends_with("/math\n"); }

    // These throw StageError if the formula is too large.
    void start(const XmlElement& element);
    void add_text(std::string_view text);
    // Gives the formula at the end of the outermost element.
    std::optional<std::string> end();
    // For a tracked deletion among a structure's properties: only what the structure holds is left.
    void delete_structure();

private:
    std::vector<Node> open_;
    std::size_t property_depth_ = 0;
    SizeLimit size_{mebibytes(2), "a formula is", "the limit"};
};

}  // namespace weirline::stages
