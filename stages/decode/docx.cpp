#include "decode/docx.hpp"

#include "decode/archive.hpp"
#include "decode/docx_body.hpp"
#include "decode/xml_reader.hpp"

#include <weirline/text.hpp>

namespace weirline::stages {
namespace {

class TitleReader final : public XmlReader {
public:
    std::string title;

private:
    void on_start(const XmlElement& element) override { in_title_ = element.name == "title"; }
    void on_end(const XmlElement& /*element*/) override { in_title_ = false; }
    void on_text(std::string_view text) override {
        if (in_title_) title += text;
    }

    bool in_title_ = false;
};

}  // namespace

DocxText docx_text(const std::shared_ptr<const Body>& file, bool markdown, Bytes max_size, UnpackLimit& limit,
                   Notes& notes) {
    // Word puts an encrypted document in its older file format.
    if (file->loaded.starts_with("\xD0\xCF\x11\xE0"))
        throw StageError("encrypted", "the document is encrypted, or is in Word's older .doc format");

    // The parts come in any order, so there is a pass for each thing that depends on another.
    const auto for_each_part = [&](const auto& visit) {
        const auto zip = open_zip(std::make_unique<BodyStream>(file, limit, false), limit, notes);
        while (const std::optional<Part> part = zip->next()) {
            if (part->error) throw StageError(*part->error);
            visit(part->name, *part->stream);
        }
    };
    DocxStyles styles;
    DocxText result;
    for_each_part([&](const std::string& name, ByteStream& xml) {
        if (name == "word/styles.xml" || name == "word/numbering.xml") styles.read(xml);
        if (name != "docProps/core.xml") return;
        TitleReader reader;
        reader.read_all(xml);
        result.title = trim(reader.title);
    });

    bool has_body = false;
    DocxText footnotes;
    for_each_part([&](const std::string& name, ByteStream& xml) {
        if (name.starts_with("word/document") && name.ends_with(".xml")) {
            read_docx_body(xml, styles, markdown, max_size, result);
            has_body = true;
        } else if (name == "word/footnotes.xml" || name == "word/endnotes.xml") {
            read_docx_body(xml, styles, markdown, max_size, footnotes);
        }
    });
    if (!has_body) throw StageError("corrupt", "it is not a DOCX file: it has no word/document.xml");
    if (!footnotes.text.empty()) result.text.append(result.text.empty() ? "" : "\n\n").append(footnotes.text);
    return result;
}

}  // namespace weirline::stages
