#pragma once

// Makes the DOCX files that tests read. In the XML that they give, elements need no "w:" prefix.

#include "stages/decode_files.hpp"

namespace weirline::testing::docx {

inline std::pair<std::string, std::string> part(const std::string& root, const std::string& content) {
    return {"word/" + root + ".xml",
            "<" + root + " xmlns='http://schemas.openxmlformats.org/wordprocessingml/2006/main'" +
                " xmlns:m='http://schemas.openxmlformats.org/officeDocument/2006/math'>" + content + "</" +
                root + ">"};
}

inline std::string file(const std::string& body, Files others = {}) {
    others.push_back(part("document", "<body>" + body + "</body>"));
    return zip(others);
}

inline std::string set(const std::string& name, const std::string& value) {
    return "<" + name + " val='" + value + "'/>";
}

inline std::string run(const std::string& text, const std::string& properties = "") {
    return "<r><rPr>" + properties + "</rPr><t xml:space='preserve'>" + text + "</t></r>";
}

inline std::string paragraph(const std::string& runs, const std::string& properties = "") {
    return "<p><pPr>" + properties + "</pPr>" + runs + "</p>";
}

inline std::string style(const std::string& id, const std::string& content) {
    return "<style styleId='" + id + "'>" + content + "</style>";
}

inline std::string text_of(const std::string& body, const Files& others = {}) {
    return field(decode(Workspace(), "a.docx", file(body, others)).out, "text");
}

inline std::string markdown_of(const std::string& body, const Files& others = {}) {
    return field(decode(Workspace(), "a.docx", file(body, others), "markdown: true").out, "text");
}

}  // namespace weirline::testing::docx
