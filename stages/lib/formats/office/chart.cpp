#include "lib/formats/office/chart.hpp"

#include "lib/formats/office/block_writer.hpp"
#include "lib/formats/sheets/cell_format.hpp"

#include <algorithm>

namespace weirline::stages {
namespace {

class ChartReader final : public XmlReader {
public:
    explicit ChartReader(const OfficeOptions& options)
        : size_(options.text_limit()), writer_(options.markdown, size_) {}

    std::string finish() && {
        writer_.begin_table();
        for (const Series& row : rows_) {
            writer_.begin_row();
            for (const std::string& cell : row) {
                writer_.begin_cell();
                writer_.paragraph(cell);
            }
        }
        writer_.end_table();
        return std::move(writer_).finish();
    }

private:
    using Series = std::vector<std::string>;  // Its name, and then its points.

    void on_start(const XmlElement& element) override {
        const std::string_view name = element.name;
        if (name == "t" || name == "v" || name == "formatCode") in_text_ = true;
        if (name == "ser") categories_ = values_ = {""};
        if (name == "title" || name == "dLbls" || name == "errBars" || name == "extLst" ||
            name == "bubbleSize")
            into_ = nullptr;
        if (name == "cat" || name == "xVal") into_ = &categories_;
        if (name == "val" || name == "yVal") into_ = &values_;
        if (name == "tx" && depth() == series_depth_ + 1) into_ = &values_;
        if (name == "ser") series_depth_ = depth();
        if (name == "tx" || name == "cat" || name == "xVal" || name == "val" || name == "yVal")
            is_name_ = name == "tx";
        if (name == "pt")
            point_ = static_cast<std::size_t>(std::max(integer_in(element.attribute("idx").value_or("")), 0));
    }

    void on_text(std::string_view text) override {
        if (!in_text_) return;
        size_.add(text.size());
        text_ += text;
    }

    void on_end(const XmlElement& element) override {
        const std::string_view name = element.name;
        in_text_ = false;
        if (name == "formatCode") format_ = CellFormat(std::exchange(text_, {}));
        if (name == "p" || (name == "v" && into_ == nullptr && series_depth_ == 0))
            writer_.paragraph(std::exchange(text_, {}));
        if (name == "v" && into_ != nullptr) {
            const std::size_t place = is_name_ ? 0 : point_ + 1;
            if (place >= into_->size()) size_.add((place + 1 - into_->size()) * sizeof(std::string));
            into_->resize(std::max(into_->size(), place + 1));
            if ((*into_)[place].empty()) (*into_)[place] = format_ ? format_->show(text_, false) : text_;
        }
        if (name == "v") text_.clear();
        if (name == "numCache") format_.reset();
        if (name != "ser") return;
        if (categories_.size() > 1 && categories_ != heading_) rows_.push_back(heading_ = categories_);
        rows_.push_back(std::exchange(values_, {}));
        into_ = nullptr;
        series_depth_ = 0;
    }

    SizeLimit size_;
    BlockWriter writer_;
    std::vector<Series> rows_;
    Series heading_;
    Series categories_;
    Series values_;
    Series* into_ = nullptr;
    std::size_t series_depth_ = 0;
    bool is_name_ = false;
    std::size_t point_ = 0;
    std::optional<CellFormat> format_;
    bool in_text_ = false;
    std::string text_;
};

}  // namespace

std::string chart_text(ByteStream& xml, const OfficeOptions& options) {
    ChartReader reader(options);
    reader.read_all(xml);
    return std::move(reader).finish();
}

}  // namespace weirline::stages
