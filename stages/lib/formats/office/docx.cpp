#include "lib/formats/office/docx.hpp"

#include "lib/formats/office/chart.hpp"
#include "lib/formats/office/docx_body.hpp"
#include "lib/formats/office/docx_import.hpp"

#include <weirline/text.hpp>

#include <fmt/format.h>

namespace weirline::stages {
namespace {

constexpr std::size_t deepest_import = 4;

class SettingsReader final : public XmlReader {
public:
    NoteRules rules;

private:
    void on_start(const XmlElement& element) override { rules.read(element); }
};

// The parts come in any order, so there is a pass over the file for each thing that depends on another.
class DocxFile {
public:
    DocxFile(const std::shared_ptr<const Body>& file, const OfficeOptions& options)
        : options_(options),
          package_(file,
                   {"officeDocument", "core-properties", "styles", "numbering", "settings", "footnotes",
                    "endnotes", "aFChunk", "diagramData", "chart"},
                   tables_, options.limit, options.notes),
          body_(find_body()),
          footnotes_(package_.related(body_, "footnotes", "word/footnotes.xml")),
          endnotes_(package_.related(body_, "endnotes", "word/endnotes.xml")) {}

    OfficeText read() && {
        read_definitions();
        NumberFormats formats(styles_.language());
        read_inserted_parts(formats);
        std::vector<NoteRules> sections;
        while (true) {
            Pass pass(*this, formats, sections, options_.text_limit(), losses_);
            read_part(body_, pass.reading);
            if (pass.marks.are_wrong() && sections.empty()) {
                sections = pass.marks.sections();
                continue;
            }
            if (title_.empty()) title_ = pass.writer.first_heading();
            if (!pass.marks.is_empty()) {
                read_part(footnotes_, pass.reading);
                read_part(endnotes_, pass.reading);
            }
            report(pass.losses);
            return {std::move(title_), std::move(pass.writer).finish()};
        }
    }

private:
    // All that changes as text is read.
    struct Pass {
        Pass(const DocxFile& file, NumberFormats& formats, const std::vector<NoteRules>& sections,
             SizeLimit limit, DocxLosses losses_before)
            : size(limit),
              losses(losses_before),
              lists(file.lists_, file.styles_, formats),
              marks(file.note_rules_, sections, formats, file.tables_),
              writer(file.options_.markdown, size),
              reading{file.styles_, lists, marks, writer, size, losses} {}

        SizeLimit size;
        DocxLosses losses;
        ListCounter lists;
        NoteMarks marks;
        BlockWriter writer;
        DocxReading reading;
    };

    std::string find_body() const {
        // Word on the web names it document2.xml.
        const auto usual = package_.names().lower_bound("word/document");
        const bool has_usual = usual != package_.names().end() && usual->starts_with("word/document");
        std::string name = package_.related("", "officeDocument", has_usual ? *usual : "");
        const std::string type = package_.type_of(name);
        const bool is_other_format = type.find("spreadsheetml") != std::string::npos ||
                                     type.find("presentationml") != std::string::npos;
        if (!package_.has(name) || is_other_format)
            throw StageError("corrupt", "it is not a DOCX file: it has no word/document.xml");
        return name;
    }

    void read_definitions() {
        const std::string styles = package_.related(body_, "styles", "word/styles.xml");
        const std::string lists = package_.related(body_, "numbering", "word/numbering.xml");
        const std::string settings = package_.related(body_, "settings", "word/settings.xml");
        const std::string core = package_.related("", "core-properties", "docprops/core.xml");
        package_.read({styles, lists, settings, core}, [&](const std::string& name, ByteStream& xml) {
            if (name == styles) {
                styles_.read(xml, tables_);
            } else if (name == lists) {
                lists_.read(xml, tables_);
            } else if (name == settings) {
                SettingsReader reader;
                reader.read_all(xml);
                note_rules_.of_kind = reader.rules.of_kind;
            } else {
                title_ = title_in(xml, tables_);
            }
        });
    }

    void read_inserted_parts(NumberFormats& formats) {
        std::set<std::string> wanted;
        std::set<std::string> diagrams;
        std::set<std::string> charts;
        for (const std::string& source : {body_, footnotes_, endnotes_}) {
            for (const auto& [id, relationship] : package_.relationships_of(source)) {
                if (relationship.type == "diagramData") diagrams.insert(relationship.target);
                if (relationship.type == "chart") charts.insert(relationship.target);
                if (relationship.type == "aFChunk") wanted.insert(relationship.target);
            }
        }
        wanted.insert(diagrams.begin(), diagrams.end());
        wanted.insert(charts.begin(), charts.end());
        SizeLimit size = options_.text_limit();
        package_.read(wanted, [&](const std::string& name, ByteStream& bytes) {
            std::string& text = inserted_[name];
            if (charts.contains(name)) {
                text = chart_text(bytes, options_);
            } else if (diagrams.contains(name)) {
                Pass pass(*this, formats, {}, size, losses_);
                read_docx_body(bytes, pass.reading, [](std::string_view) { return nullptr; });
                losses_ = pass.losses;
                text = std::move(pass.writer).finish();
            } else {
                text = imported_text(std::make_shared<const Body>(Body{load_part(bytes, options_.max_size),
                                                                       package_.type_of(name), name}),
                                     options_);
            }
            size.add(text.size());
        });
    }

    void read_part(const std::string& name, const DocxReading& reading) const {
        const OfficePackage::Relationships& relationships = package_.relationships_of(name);
        const InsertedText inserted = [&](std::string_view id) -> const std::string* {
            const auto relationship = relationships.find(id);
            if (relationship == relationships.end()) return nullptr;
            const auto text = inserted_.find(relationship->second.target);
            return text == inserted_.end() ? nullptr : &text->second;
        };
        package_.read({name},
                      [&](const std::string&, ByteStream& xml) { read_docx_body(xml, reading, inserted); });
    }

    void report(const DocxLosses& losses) const {
        const auto count = [&](const char* what, std::size_t amount) {
            if (amount > 0) options_.notes.count(what, amount);
        };
        count("unknown symbols replaced by U+FFFD", losses.symbols);
        count("formulas in embedded objects replaced by [formula]", losses.formulas);
        count("charts and embedded objects left out", losses.objects);
    }

    const OfficeOptions& options_;
    SizeLimit tables_ = limit_for_tables();
    OfficePackage package_;
    std::string body_;
    std::string footnotes_;
    std::string endnotes_;
    DocxStyles styles_;
    DocxLists lists_;
    NoteRules note_rules_;
    std::string title_;
    std::map<std::string, std::string> inserted_;  // The text of imported parts and diagrams, by their names.
    DocxLosses losses_;                            // In diagrams.
};

}  // namespace

OfficeText docx_text(const std::shared_ptr<const Body>& file, const OfficeOptions& options) {
    if (options.depth > deepest_import)
        throw StageError("too_deep",
                         fmt::format("DOCX files import one another more than {} deep", deepest_import));
    return DocxFile(file, options).read();
}

}  // namespace weirline::stages
