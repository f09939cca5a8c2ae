#include "lib/formats/office/docx_notes.hpp"

#include <algorithm>

namespace weirline::stages {
namespace {

constexpr std::size_t longest_format_name = 32;
constexpr int largest_start = 32767;

}  // namespace

void NoteRules::read(const XmlElement& element) {
    if (element.name == "footnotePr") being_read = NoteKind::footnote;
    if (element.name == "endnotePr") being_read = NoteKind::endnote;
    if (!being_read) return;
    Rule& rule = of_kind[static_cast<std::size_t>(*being_read)];
    if (element.name == "numFmt") rule.format = value_of(element).substr(0, longest_format_name);
    if (element.name == "numStart") rule.start = std::clamp(integer_in(value_of(element)), 0, largest_start);
    // Pages are not known, so notes that restart on each page are numbered through.
    if (element.name == "numRestart") rule.restarts = value_of(element) == "eachSect";
}

const std::string& NoteMarks::refer_to(NoteKind kind, int id, bool has_typed_mark) {
    const auto [entry, is_new] = marks_.try_emplace({kind, id});
    if (is_new) tables_.add_entry(0);
    if (!is_new || has_typed_mark) return entry->second;
    const auto index = static_cast<std::size_t>(kind);
    const NoteRules::Rule& rule = current_rules().of_kind[index];
    entry->second =
        formats_.write(rule.start + (rule.restarts ? in_section_ : in_document_)[index], rule.format);
    ++in_section_[index];
    ++in_document_[index];
    return entry->second;
}

const std::string* NoteMarks::mark_of(NoteKind kind, int id) const {
    const auto found = marks_.find({kind, id});
    return found == marks_.end() ? nullptr : &found->second;
}

void NoteMarks::end_section(const NoteRules& rules) {
    for (std::size_t index = 0; index < in_section_.size(); ++index)
        are_wrong_ |= in_section_[index] > 0 && rules.of_kind[index] != current_rules().of_kind[index];
    tables_.add(2 * sizeof(NoteRules));
    if (section_++ == sections_.size()) sections_.push_back(rules);
    in_section_ = {};
}

}  // namespace weirline::stages
