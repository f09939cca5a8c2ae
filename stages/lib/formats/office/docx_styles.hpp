#pragma once

#include "lib/formats/office/block_writer.hpp"
#include "lib/formats/office/symbol_fonts.hpp"
#include "lib/text/shifted_text.hpp"

namespace weirline::stages {

// The properties of a run that change its text. An empty one is left to a style.
struct RunProperties {
    // Takes what a child of `rPr` says.
    void read(const XmlElement& element);
    void inherit(const RunProperties& base);

    std::optional<Font> font;
    std::optional<Shift> shift;
    std::optional<int> position;  // Above the line, in half points.
    std::optional<int> size;      // In half points.
    std::optional<bool> hidden;
    std::optional<bool> struck;
    std::optional<bool> struck_twice;
};

// The properties that make a paragraph a heading, an item of a list, code or a drop cap.
struct ParagraphProperties {
    // Takes what an element within `pPr` says.
    void read(const XmlElement& element);
    void inherit(const ParagraphProperties& base);

    std::optional<int> outline;  // From 0. `list_levels` means body text.
    std::optional<int> list;     // 0 means none.
    std::optional<int> list_level;
    std::optional<int> indent;  // In twentieths of a point.
    std::optional<bool> is_drop_cap;
    std::optional<bool> is_code;
};

struct DocxStyle {
    std::string id;
    std::string based_on;
    ParagraphProperties paragraph;
    RunProperties run;
};

// A document's styles, each with what it inherits.
class DocxStyles {
public:
    DocxStyles();

    // From word/styles.xml.
    void read(ByteStream& xml, SizeLimit& tables);

    // The default paragraph style stands in for one that is not defined.
    const DocxStyle& paragraph_style(std::string_view id) const;
    // Null for one that is not defined.
    const DocxStyle* find(std::string_view id) const;
    // Fills in what a run leaves to its styles and to the document's defaults.
    RunProperties complete(RunProperties run, const DocxStyle* run_style,
                           const DocxStyle& paragraph_style) const;
    const std::string& language() const { return language_; }

private:
    class Reader;

    std::map<std::string, DocxStyle, std::less<>> styles_;
    DocxStyle default_paragraph_;
    RunProperties default_run_;
    std::string language_ = "en";
};

}  // namespace weirline::stages
