#pragma once

#include "support/byte_stream.hpp"

#include <map>
#include <optional>
#include <string_view>

namespace weirline::stages {

struct XmlElement;

// What makes a paragraph of a DOCX file a heading or an item of a list.
struct ParagraphRole {
    static constexpr std::size_t levels = 9;

    // Takes what an element among a paragraph's or a style's properties says.
    void read(const XmlElement& element);

    std::string style;                   // Of a style: the one that it is based on.
    std::optional<std::size_t> outline;  // From 0. `levels` means plain text.
    std::optional<std::string> list;     // "0" means none.
    std::size_t list_level = 0;
};

struct DocxStyles {
    // From word/styles.xml and word/numbering.xml.
    void read(ByteStream& xml);
    // Fills in what the paragraph leaves to its style.
    ParagraphRole complete(ParagraphRole role) const;
    // The first item's number, or nothing for bullets.
    std::optional<std::size_t> first_number(const std::string& list, std::size_t level) const;

    std::map<std::string, ParagraphRole> styles;
    std::map<std::string, std::string> list_schemes;
    std::map<std::pair<std::string, std::size_t>, std::size_t> numbered_levels;
};

}  // namespace weirline::stages
