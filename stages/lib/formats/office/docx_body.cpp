#include "lib/formats/office/docx_body.hpp"

#include "lib/formats/office/docx_paragraph.hpp"

#include <weirline/suggest.hpp>
#include <weirline/text.hpp>

#include <deque>

namespace weirline::stages {
namespace {

constexpr std::size_t longest_shown_id = 100;

// Deleted text, moved text's old place, old properties, and second renderings of a drawing.
bool is_ignored(std::string_view name) {
    return name == "del" || name == "moveFrom" || name == "Fallback" || name.ends_with("Change");
}

class BodyReader final : public XmlReader {
public:
    BodyReader(const DocxReading& reading, const InsertedText& inserted)
        : reading_(reading), writer_(reading.writer), inserted_(inserted) {}

private:
    void on_start(const XmlElement& element) override {
        if (ignored_from_ != 0) return;
        const std::string_view name = element.name;
        if (is_ignored(name)) {
            ignored_from_ = depth();
            if (name == "del" || name == "moveFrom") apply_deletion();
        } else if (section_) {
            section_->read(element);
        } else if (name == "sectPr") {
            section_ = reading_.marks.usual_rules();
            section_from_ = depth();
        } else if (name == "p") {
            open_.emplace_back(reading_, fields_, std::exchange(carried_, {}));
        } else if (!start_table_part(element) && !start_block(element) && !open_.empty()) {
            open_.back().start(element, depth(), placeholder_from_ != 0);
        }
    }

    void on_text(std::string_view text) override {
        if (ignored_from_ == 0 && !open_.empty()) open_.back().add_text(text);
    }

    void on_end(const XmlElement& element) override {
        const std::string_view name = element.name;
        if (ignored_from_ != 0) {
            if (depth() == ignored_from_) ignored_from_ = 0;
            return;
        }
        if (depth() == placeholder_from_) placeholder_from_ = 0;
        if (section_) {
            if (depth() == section_from_) reading_.marks.end_section(*std::exchange(section_, std::nullopt));
        } else if (name == "p") {
            end_paragraph();
        } else if (name == "tbl") {
            write_carried();
            writer_.end_table();
        } else if (name == "tr" || name == "trPr") {
            row_from_ = 0;
            in_row_properties_ = false;
        } else if (name == "tc" || name == "txbxContent" || (depth() <= 2 && open_.empty())) {
            write_carried();
            is_covered_ = false;
        } else if (!open_.empty()) {
            open_.back().end(element, depth());
        }
    }

    // An empty `del` among the properties of a row, a paragraph or a formula says that this is deleted.
    void apply_deletion() {
        if (row_from_ != 0 && in_row_properties_ && depth() == row_from_ + 2) {
            in_row_properties_ = false;
            ignored_from_ = std::exchange(row_from_, 0);
        } else if (!open_.empty()) {
            open_.back().apply_deletion();
        }
    }

    bool start_table_part(const XmlElement& element) {
        const std::string_view name = element.name;
        if (name == "tbl") {
            write_carried();
            writer_.begin_table();
        } else if (name == "tr") {
            writer_.begin_row();
            row_from_ = depth();
        } else if (name == "trPr") {
            in_row_properties_ = true;
        } else if (name == "tc") {
            writer_.begin_cell();
            row_from_ = 0;
        } else if (name == "gridBefore" || name == "gridSpan") {
            writer_.skip_columns(std::max(integer_in(value_of(element)), 0) - (name == "gridSpan" ? 1 : 0));
        } else if (name == "vMerge" || name == "hMerge") {
            is_covered_ = value_of(element) != "restart";
        } else {
            return false;
        }
        return true;
    }

    bool start_block(const XmlElement& element) {
        const std::string_view name = element.name;
        if (name == "showingPlcHdr") {
            // It is in the `sdtPr` of a content control. Cells inside the control still take their columns.
            if (placeholder_from_ == 0 && depth() > 2 && is_on(value_of(element)))
                placeholder_from_ = depth() - 2;
        } else if (depth() == 2 && (name == "footnote" || name == "endnote")) {
            const std::string* mark =
                reading_.marks.mark_of(name == "footnote" ? NoteKind::footnote : NoteKind::endnote,
                                       integer_in(element.attribute("id").value_or("")));
            if (mark == nullptr) ignored_from_ = depth();
            if (mark != nullptr && !mark->empty()) {
                carried_.add_note_mark(*mark);
                carried_.add_space();
            }
        } else if (name == "altChunk") {
            insert_document(element.attribute("id").value_or(""));
        } else if (name == "relIds" || name == "chart") {
            const std::string* drawing =
                inserted_(element.attribute(name == "chart" ? "id" : "dm").value_or(""));
            if (drawing == nullptr) return false;
            writer_.insert(*drawing);
        } else {
            return false;
        }
        return true;
    }

    void insert_document(std::string_view id) {
        const std::string* text = inserted_(id);
        if (text == nullptr) {
            throw StageError("corrupt",
                             "the DOCX file imports the part " +
                                 in_quotes(repair_utf8(std::string(id.substr(0, longest_shown_id)))) +
                                 ", which it does not hold; save it again in Word");
        }
        write_carried();
        if (placeholder_from_ == 0) writer_.insert(*text);
    }

    void end_paragraph() {
        DocxParagraph& paragraph = open_.back();
        if (paragraph.joins_next()) {
            carried_ = std::move(paragraph).take_line();
        } else {
            std::move(paragraph).write(is_covered_);
        }
        open_.pop_back();
    }

    void write_carried() {
        if (!carried_.is_empty()) writer_.paragraph(std::exchange(carried_, {}).finish());
    }

    const DocxReading& reading_;
    BlockWriter& writer_;
    const InsertedText& inserted_;
    DocxFields fields_;
    std::deque<DocxParagraph> open_;  // A text box puts paragraphs inside a paragraph.
    RunLine carried_;                 // The start of the next paragraph.
    std::optional<NoteRules> section_;
    bool is_covered_ = false;  // The current cell is merged into another.

    // The depths of open elements, or 0.
    std::size_t ignored_from_ = 0;
    std::size_t placeholder_from_ = 0;
    std::size_t section_from_ = 0;
    std::size_t row_from_ = 0;  // Until the row's first cell.
    bool in_row_properties_ = false;
};

}  // namespace

void read_docx_body(ByteStream& xml, const DocxReading& reading, const InsertedText& inserted) {
    BodyReader(reading, inserted).read_all(xml);
}

}  // namespace weirline::stages
