#include "lib/formats/office/office_text.hpp"
#include "lib/formats/sheets/cell_format.hpp"
#include "lib/formats/sheets/shared_strings.hpp"
#include "lib/formats/sheets/workbook.hpp"
#include "lib/text/shifted_text.hpp"

#include <weirline/text.hpp>

#include <unicode/unistr.h>

#include <algorithm>
#include <charconv>

namespace weirline::stages {
namespace {

constexpr std::size_t escape_size = 7;
constexpr int most_xlsx_rows = 1 << 24;

// Comparing names as text would take a tenth of the time.
bool is_letter(const XmlElement& element, char name) {
    return element.name.size() == 1 && element.name[0] == name;
}

// XML cannot hold control characters, so they are written as in _x000D_.
std::string without_escapes(std::string text) {
    std::string plain;
    std::size_t done = 0;
    for (std::size_t at = text.find("_x"); at != std::string::npos && at + escape_size <= text.size();
         at = text.find("_x", std::max(at + 1, done))) {
        std::uint16_t code = 0;
        if (std::from_chars(&text[at + 2], &text[at + 6], code, 16).ptr != &text[at + 6] ||
            text[at + 6] != '_')
            continue;
        plain.append(text, done, at - done);
        if (code != 0) icu::UnicodeString(static_cast<char16_t>(code)).toUTF8String(plain);
        done = at + escape_size;
    }
    if (done == 0) return text;
    return plain += std::string_view(text).substr(done);
}

// Gathers the text of a cell or of a shared string, which may come in runs.
class CellTextReader : public XmlReader {
public:
    explicit CellTextReader(Bytes max_size) : max_size_(max_size) {}

protected:
    void start_in_text(const XmlElement& element) {
        const std::string_view name = element.name;
        in_text_ = (is_letter(element, 't') || is_letter(element, 'v')) && !in_phonetics_;
        if (name.size() == 1) return;
        if (name == "rPh") in_phonetics_ = true;
        if (name != "vertAlign" || value_of(element) == "baseline" || std::exchange(is_shifted_, true))
            return;
        text_ += value_of(element) == "superscript" ? raised_mark : lowered_mark;
        has_shifts_ = true;
    }
    void end_in_text(const XmlElement& element) {
        in_text_ = false;
        if (in_phonetics_ && element.name == "rPh") in_phonetics_ = false;
        if (is_letter(element, 'r') && std::exchange(is_shifted_, false)) text_ += shift_end_mark;
    }
    std::string take_text() {
        if (std::exchange(has_shifts_, false)) spell_shifts(text_);
        return text_.size() < escape_size ? std::exchange(text_, {})
                                          : without_escapes(std::exchange(text_, {}));
    }
    void begin_row() { size = {max_size_, "a row is", "max_size"}; }

    SizeLimit size{Bytes(), "", ""};

private:
    void on_text(std::string_view text) final {
        if (!in_text_) return;
        size.add(text.size());
        text_ += text;
    }

    const Bytes max_size_;
    std::string text_;
    bool in_text_ = false;
    bool in_phonetics_ = false;
    bool is_shifted_ = false;
    bool has_shifts_ = false;
};

class StringsReader final : public CellTextReader {
public:
    StringsReader(Bytes max_size, SharedStrings& strings) : CellTextReader(max_size), strings_(strings) {}

private:
    void on_start(const XmlElement& element) override {
        element.name == "si" ? begin_row() : start_in_text(element);
    }
    void on_end(const XmlElement& element) override {
        element.name == "si" ? strings_.add(take_text()) : end_in_text(element);
    }

    SharedStrings& strings_;
};

// What the cells of all sheets refer to.
struct CellTables {
    SharedStrings strings;
    std::map<int, CellFormat> formats;
    std::vector<const CellFormat*> styles;
    bool counts_from_1904 = false;
};

void read_cell_styles(ByteStream& xml, CellTables& tables, SizeLimit& size) {
    std::string list;
    for_each_element(xml, [&](const XmlElement& element) {
        if (element.name == "numFmts" || element.name == "dxfs" || element.name.ends_with("Xfs"))
            list = element.name;
        const int id = integer_in(element.attribute("numFmtId").value_or(""));
        if (element.name == "numFmt" && list == "numFmts") {
            const std::string_view code = element.attribute("formatCode").value_or("");
            size.add_entry(code.size() * 64);
            tables.formats[id] = CellFormat(code);
        } else if (element.name == "xf" && list == "cellXfs") {
            size.add_entry(0);
            tables.styles.push_back(&tables.formats.try_emplace(id, CellFormat::built_in(id)).first->second);
        }
    });
}

class SheetReader final : public CellTextReader {
public:
    SheetReader(Bytes max_size, CellTables& tables, UnpackLimit& limit, std::function<void(SheetRow)> take)
        : CellTextReader(max_size), tables_(tables), limit_(limit), take_(std::move(take)) {
        begin_row();
    }

private:
    void on_start(const XmlElement& element) override {
        if (is_letter(element, 'c')) return begin_cell(element.attributes);
        if (element.name.size() == 1 || element.name != "row") return start_in_text(element);
        const int number = std::clamp(integer_in(element.attribute("r").value_or("")), 1, most_xlsx_rows);
        row_.number = std::max(row_.number, static_cast<std::size_t>(number) - 1);
        column_ = 0;
        begin_row();
    }

    // One pass over the attributes, since this is done for every cell.
    void begin_cell(const char** attributes) {
        type_ = 'n';
        style_ = 0;
        for (; *attributes != nullptr; attributes += 2) {
            const char name = attributes[0][1] == '\0' ? attributes[0][0] : ' ';
            // Of the longer names, all stand for a text.
            if (name == 't') type_ = std::string_view(attributes[1]).size() == 1 ? attributes[1][0] : ' ';
            if (name == 's') style_ = static_cast<std::size_t>(integer_in(attributes[1]));
            if (name != 'r') continue;
            std::size_t column = 0;
            for (const char* letter = attributes[1]; *letter >= 'A' && column <= SheetRow::most_columns;
                 ++letter)
                column = column * 26 + static_cast<std::size_t>((*letter & ~0x20) - 'A' + 1);
            if (column > 0) column_ = column - 1;
        }
    }

    std::string shown(std::string stored) {
        if (stored.empty()) return stored;
        if (type_ == 's') {
            const std::string_view text =
                tables_.strings.at(static_cast<std::size_t>(integer_in(trim(stored))));
            size.add(text.size());
            limit_.count_unpacked(text.size());
            return std::string(text);
        }
        if (type_ == 'b') return is_on(stored) ? "TRUE" : "FALSE";
        if (type_ != 'n') return stored;
        static const CellFormat general;
        return (style_ < tables_.styles.size() ? *tables_.styles[style_] : general)
            .show(stored, tables_.counts_from_1904);
    }

    void on_end(const XmlElement& element) override {
        end_in_text(element);
        if (is_letter(element, 'c')) row_.add({column_++, shown(take_text())});
        if (element.name.size() == 1 || element.name != "row") return;
        SheetRow next{row_.number + 1};
        next.cells.reserve(row_.cells.size());
        if (!row_.cells.empty()) take_(std::move(row_));
        row_ = std::move(next);
    }

    CellTables& tables_;
    UnpackLimit& limit_;
    const std::function<void(SheetRow)> take_;
    SheetRow row_;
    std::size_t column_ = 0;
    char type_ = 'n';
    std::size_t style_ = 0;
};

class Xlsx final : public Workbook {
public:
    Xlsx(OfficePackage package, Bytes max_size, UnpackLimit& limit)
        : package_(std::move(package)), max_size_(max_size), limit_(limit) {
        SizeLimit size = limit_for_tables();
        const std::string main = package_.related("", "officeDocument", "xl/workbook.xml");
        for_each_element(*package_.open(main), [&](const XmlElement& element) {
            if (element.name == "document" || element.name == "presentation")
                throw StageError("corrupt", "it is not a workbook");
            if (const auto is_old = element.attribute("date1904")) tables_.counts_from_1904 = is_on(*is_old);
            // A sheet that is only a chart has no such relationship.
            const std::string& part = package_.target_of(main, element.prefixed_attribute("id"));
            if (element.name != "sheet" || part.empty()) return;
            sheets_.push_back({{std::string(element.attribute("name").value_or("")),
                                element.attribute("state").value_or("visible") != "visible"},
                               part});
            size.add_entry(sheets_.back().first.name.size() + part.size());
        });
        const std::string styles = package_.related(main, "styles", "xl/styles.xml");
        package_.read({styles, package_.related(main, "sharedStrings", "xl/sharedstrings.xml")},
                      [&](const std::string& name, ByteStream& xml) {
                          name == styles ? read_cell_styles(xml, tables_, size)
                                         : StringsReader(max_size_, tables_.strings).read_all(xml);
                      });
    }

    std::optional<Sheet> next_sheet() override {
        found.clear();
        xml_.reset();
        reader_.reset();
        if (sheets_.empty()) return std::nullopt;
        auto [sheet, part] = std::move(sheets_.front());
        sheets_.pop_front();
        xml_ = package_.open(part);
        reader_.emplace(max_size_, tables_, limit_,
                        [this](SheetRow row) { found.emplace_back(std::move(row)); });
        return std::move(sheet);
    }

private:
    bool read_more() override {
        if (!xml_ || !reader_) return false;
        block_.clear();
        if (!xml_->read(block_)) xml_.reset();
        reader_->feed(block_, !xml_);
        return true;
    }

    const OfficePackage package_;
    const Bytes max_size_;
    UnpackLimit& limit_;
    CellTables tables_;
    std::deque<std::pair<Sheet, std::string>> sheets_;  // Those to come, each with its part.
    std::shared_ptr<ByteStream> xml_;
    std::optional<SheetReader> reader_;
    std::string block_;
};

}  // namespace

std::unique_ptr<Workbook> open_xlsx(OfficePackage package, Bytes max_size, UnpackLimit& limit) {
    return std::make_unique<Xlsx>(std::move(package), max_size, limit);
}

}  // namespace weirline::stages
