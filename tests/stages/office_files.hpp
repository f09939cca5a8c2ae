// Makes the smallest Office files that hold some XML.

#pragma once

#include "stages/decode_files.hpp"

namespace weirline::testing::office {

// Declares every prefix that the tests use.
inline std::string root(const std::string& name, const std::string& content) {
    std::string start = "<" + name + " xmlns:m='urn:x/math'";
    for (const std::string& prefix :
         Strings{"r", "a", "p", "office", "text", "table", "style", "draw", "presentation"})
        start.append(" xmlns:").append(prefix).append("='urn:").append(prefix).append(":1'");
    return start + ">" + content + "</" + name + ">";
}

// Each is a type and a target. Their ids are 0, 1 and so on.
inline std::string relationships(const Files& targets) {
    std::string list;
    std::size_t id = 0;
    for (const auto& [type, target] : targets)
        list.append("<Relationship Id='" + std::to_string(id++))
            .append("' Type='x/" + type)
            .append("' Target='" + target + "'/>");
    return root("Relationships", list);
}

// Each sheet is its attributes and its rows. The style n has the nth format.
inline std::string xlsx(const Files& sheets, const std::string& strings = "", const Strings& formats = {},
                        const std::string& settings = "") {
    Files files;
    Files targets;
    std::string listed;
    for (const auto& [attributes, rows] : sheets) {
        const std::string id = std::to_string(targets.size());
        listed.append("<sheet r:id='" + id).append("' " + attributes + "/>");
        targets.emplace_back("worksheet", id + ".xml");
        files.emplace_back("xl/" + id + ".xml", root("worksheet", rows));
    }
    std::string codes;
    std::string styles = "<xf numFmtId='0'/>";
    int id = 164;
    for (const std::string& format : formats) {
        codes += "<numFmt numFmtId='" + std::to_string(++id) + "' formatCode='" + format + "'/>";
        styles +=
            "<xf numFmtId='" + (format.starts_with('=') ? format.substr(1) : std::to_string(id)) + "'/>";
    }
    files.insert(files.end(),
                 {{"xl/workbook.xml", root("workbook", settings + listed)},
                  {"xl/_rels/workbook.xml.rels", relationships(targets)},
                  {"xl/sharedStrings.xml", root("sst", strings)},
                  {"xl/styles.xml",
                   root("styleSheet", "<numFmts>" + codes + "</numFmts><cellXfs>" + styles + "</cellXfs>")}});
    return zip(files);
}

inline std::string odf(const std::string& body, const std::string& styles = "",
                       const std::string& manifest = "") {
    return zip(
        {{"content.xml", root("office:document-content", styles + "<office:body>" + body + "</office:body>")},
         {"META-INF/manifest.xml", root("manifest", manifest)}});
}

// The file has the slides in the opposite order, and the last has the notes.
inline std::string pptx(const Strings& slides, const std::string& notes = "", const std::string& chart = "") {
    Files files{{"ppt/chart.xml", root("chartSpace", chart)},
                {"ppt/notes.xml", root("p:notes", notes)},
                {"ppt/_rels/" + std::to_string(slides.size() - 1) + ".xml.rels",
                 relationships({{"notesSlide", "notes.xml"}, {"chart", "chart.xml"}})}};
    Files targets;
    std::string listed;
    for (const std::string& slide : slides) {
        const std::string id = std::to_string(targets.size());
        listed += "<p:sldId id='256' r:id='" + id + "'/>";
        targets.emplace_back("slide", id + ".xml");
        files.insert(files.begin(), {"ppt/" + id + ".xml", root("p:sld", slide)});
    }
    files.insert(files.end(), {{"ppt/presentation.xml", root("p:presentation", listed)},
                               {"ppt/_rels/presentation.xml.rels", relationships(targets)}});
    return zip(files);
}

inline std::string epub(const std::string& first, const std::string& second,
                        const std::string& encryption = "") {
    return zip({{"book/b.xhtml", second},
                {"book/a b.xhtml", first},
                {"META-INF/encryption.xml", root("encryption", encryption)},
                {"META-INF/container.xml", root("container", "<rootfile full-path='book/c.opf'/>")},
                {"book/c.opf", root("package",
                                    "<title>Book</title><item id='b' href='b.xhtml'/><item id='a' "
                                    "href='a%20b.xhtml'/><itemref idref='a'/><itemref idref='b'/>")}});
}

}  // namespace weirline::testing::office
