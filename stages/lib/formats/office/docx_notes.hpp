#pragma once

#include "lib/formats/office/number_formats.hpp"
#include "lib/formats/office/office_package.hpp"

#include <array>
#include <vector>

namespace weirline::stages {

enum class NoteKind { footnote, endnote };

// How a section numbers its footnotes and endnotes.
struct NoteRules {
    struct Rule {
        bool operator==(const Rule&) const = default;

        std::string format;
        int start = 1;
        bool restarts = false;
    };

    // Takes what an element within `sectPr` or the document's settings says.
    void read(const XmlElement& element);

    std::array<Rule, 2> of_kind{{{"decimal"}, {"lowerRoman"}}};
    std::optional<NoteKind> being_read;
};

// Gives notes their marks, in the order in which the body refers to them.
class NoteMarks {
public:
    // `sections` has each section's rules as far as they are known, and `usual` stands in for the rest.
    NoteMarks(NoteRules usual, std::vector<NoteRules> sections, NumberFormats& formats, SizeLimit tables)
        : usual_(std::move(usual)), sections_(std::move(sections)), formats_(formats), tables_(tables) {}

    // The mark is empty if the author has typed one.
    const std::string& refer_to(NoteKind kind, int id, bool has_typed_mark);
    // Null for a note that no visible text refers to.
    const std::string* mark_of(NoteKind kind, int id) const;
    bool is_empty() const { return marks_.empty(); }

    const NoteRules& usual_rules() const { return usual_; }
    void end_section(const NoteRules& rules);
    // A section's rules stand at its end. If marks were given by other rules, the body has to be read again.
    bool are_wrong() const { return are_wrong_; }
    const std::vector<NoteRules>& sections() const { return sections_; }

private:
    const NoteRules& current_rules() const {
        return section_ < sections_.size() ? sections_[section_] : usual_;
    }

    NoteRules usual_;
    std::vector<NoteRules> sections_;
    NumberFormats& formats_;
    SizeLimit tables_;
    std::map<std::pair<NoteKind, int>, std::string> marks_;
    std::array<int, 2> in_document_{};
    std::array<int, 2> in_section_{};
    std::size_t section_ = 0;
    bool are_wrong_ = false;
};

}  // namespace weirline::stages
