#pragma once

#include "lib/formats/office/docx_body.hpp"
#include "lib/formats/office/docx_fields.hpp"
#include "lib/formats/office/office_math.hpp"
#include "lib/formats/office/run_line.hpp"

namespace weirline::stages {

// Takes the elements inside one `p`, and makes of them the text that Word shows.
class DocxParagraph {
public:
    // `line` has what earlier paragraphs have left to this one.
    DocxParagraph(const DocxReading& reading, DocxFields& fields, RunLine line);

    // `in_placeholder` is for the prompt of a content control that has not been filled in.
    void start(const XmlElement& element, std::size_t depth, bool in_placeholder);
    void add_text(std::string_view text);
    void end(const XmlElement& element, std::size_t depth);
    // For an empty `del`, which deletes the paragraph's mark or a structure of a formula.
    void apply_deletion();

    // A drop cap does, and so does a paragraph whose mark is deleted or hidden.
    bool joins_next() const;
    RunLine take_line() && { return std::move(line_); }
    // `is_covered` is for a cell that is merged into another.
    void write(bool is_covered) &&;

private:
    enum class Within { paragraph_properties, run_properties, form, text, instruction, nothing };

    void read_paragraph_property(const XmlElement& element, std::size_t depth);
    void start_math(const XmlElement& element);
    void start_run_content(const XmlElement& element);
    void start_object(const XmlElement& element);
    void add_symbol(const XmlElement& element);
    void end_field();
    void show(std::string_view text);
    void show_formula(std::string_view formula);
    ParagraphProperties properties() const;
    RunProperties current_run() const;
    bool is_mark_hidden() const { return reading_.styles.complete(mark_, nullptr, *style_).hidden == true; }
    bool is_shown() const { return !in_placeholder_ && current_run().hidden != true; }

    const DocxReading& reading_;
    DocxFields& fields_;
    RunLine line_;

    const DocxStyle* style_;
    ParagraphProperties own_;
    RunProperties mark_;
    bool is_mark_deleted_ = false;

    const DocxStyle* run_style_ = nullptr;
    RunProperties run_;
    Within within_ = Within::nothing;
    std::size_t within_from_ = 0;
    bool in_placeholder_ = false;

    std::optional<OfficeMath> formula_;
    bool follows_formula_ = false;  // A group of formulas has one on each line.
    std::optional<std::string> ruby_;
    bool in_ruby_text_ = false;
};

}  // namespace weirline::stages
