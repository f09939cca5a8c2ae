#include "lib/formats/office/odf_styles.hpp"
#include "lib/formats/office/office_text.hpp"
#include "lib/formats/sheets/workbook.hpp"

#include <algorithm>

namespace weirline::stages {
namespace {

constexpr std::size_t most_ods_rows = 1U << 24U;

std::size_t repeats_of(const XmlElement& element, std::string_view attribute) {
    return static_cast<std::size_t>(std::max(integer_in(element.attribute(attribute).value_or("1")), 1));
}

// All sheets are in one part, and a cell has both its value and the text that is shown.
class Ods final : public Workbook, XmlReader {
public:
    Ods(OfficePackage package, Bytes max_size) : package_(std::move(package)), max_size_(max_size) {
        refuse_encrypted_odf(package_);
        xml_ = package_.open("content.xml");
    }

private:
    bool read_more() override {
        if (!xml_) return false;
        std::string block;
        if (!xml_->read(block)) xml_.reset();
        feed(block, !xml_);
        return true;
    }

    void on_start(const XmlElement& element) override {
        const std::string_view name = element.name;
        if (skipped_from_ > 0) return;
        if (cell_depth_ > 0) return start_in_cell(element);
        if (name == "table-cell" || name == "covered-table-cell") {
            cell_depth_ = depth();
            begin_cell(element);
        } else if (name == "table-row") {
            row_ = {row_.number, repeats_of(element, "number-rows-repeated")};
            row_size_ = {max_size_, "a row is", "max_size"};
            column_ = 0;
        } else if (name == "table") {
            found.emplace_back(
                Sheet{std::string(element.attribute("name").value_or("")),
                      hidden_styles_.contains(std::string(element.attribute("style-name").value_or("")))});
            row_ = {};
        } else if (name == "style") {
            style_ = element.attribute("name").value_or("");
        } else if (name == "table-properties" && element.attribute("display") == "false") {
            tables_.add_entry(hidden_styles_.insert(style_).first->size());
        } else if (name == "shapes" || name == "tracked-changes" || name == "dde-links") {
            skipped_from_ = depth();
        }
    }

    void begin_cell(const XmlElement& element) {
        cell_ = {column_, "", repeats_of(element, "number-columns-repeated")};
        column_ += cell_.repeats;
        has_paragraph_ = false;
        const std::string_view type = element.attribute("value-type").value_or("");
        is_number_ = type == "float" || type == "percentage" || type == "currency";
        value_ = element.attribute(is_number_ ? "value" : std::string(type) + "-value").value_or("");
        if (type == "boolean") value_ = value_ == "true" ? "TRUE" : "FALSE";
    }

    void start_in_cell(const XmlElement& element) {
        const std::string_view name = element.name;
        if (name == "p" || name == "h") {
            in_paragraph_ = true;
            if (std::exchange(has_paragraph_, true)) on_text("\n");
        } else if (name == "s" || name == "tab" || name == "line-break") {
            row_size_.add(repeats_of(element, "c"));
            cell_.text.append(repeats_of(element, "c"), name == "s" ? ' ' : name == "tab" ? '\t' : '\n');
        } else if (name == "annotation" || element.space.find(":drawing:") != std::string_view::npos) {
            skipped_from_ = depth();
        }
    }

    void on_text(std::string_view text) override {
        if (skipped_from_ > 0 || !in_paragraph_) return;
        row_size_.add(text.size());
        cell_.text += text;
    }

    void on_end(const XmlElement& element) override {
        if (skipped_from_ > 0) {
            if (depth() == skipped_from_) skipped_from_ = 0;
        } else if (depth() == cell_depth_) {
            cell_depth_ = 0;
            // An error, such as #DIV/0!, is stored as the number 0.
            if (!value_.empty() &&
                (cell_.text.empty() || (is_number_ && !(value_ == "0" && cell_.text.starts_with('#')))))
                cell_.text = value_;
            row_size_.add(value_.size());
            row_.add(std::exchange(cell_, {}));
        } else if (element.name == "p" || element.name == "h") {
            in_paragraph_ = false;
        } else if (element.name == "table-row" && cell_depth_ == 0) {
            const std::size_t next = row_.number + row_.repeats;
            if (!row_.cells.empty() && next > most_ods_rows)
                throw StageError("too_large", "a sheet has more than 16,777,216 rows");
            if (!row_.cells.empty()) found.emplace_back(std::move(row_));
            row_ = {next};
        }
    }

    const OfficePackage package_;
    const Bytes max_size_;
    std::shared_ptr<ByteStream> xml_;
    SizeLimit tables_ = limit_for_tables();
    std::string style_;
    std::set<std::string> hidden_styles_;
    std::size_t skipped_from_ = 0;

    SheetRow row_;
    SizeLimit row_size_{max_size_, "a row is", "max_size"};
    std::size_t column_ = 0;
    std::size_t cell_depth_ = 0;
    SheetRow::Cell cell_;
    std::string value_;
    bool is_number_ = false;
    bool has_paragraph_ = false;
    bool in_paragraph_ = false;
};

}  // namespace

std::unique_ptr<Workbook> open_ods(OfficePackage package, Bytes max_size) {
    return std::make_unique<Ods>(std::move(package), max_size);
}

}  // namespace weirline::stages
