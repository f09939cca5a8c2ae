#include "read/sheet_reader.hpp"

#ifdef WEIRLINE_HAS_FORMATS
#include "lib/formats/sheets/workbook.hpp"
#endif

#include <weirline/suggest.hpp>
#include <weirline/text.hpp>

#include <future>

namespace weirline::stages {

#ifdef WEIRLINE_HAS_FORMATS
namespace {

class SheetAsCsv final : public ByteStream {
public:
    SheetAsCsv(const std::shared_ptr<const Body>& file, const std::optional<std::string>& wanted,
               Bytes max_size, Notes& notes)
        : limit_(max_size, {}), notes_(notes), is_chosen_(wanted.has_value()) {
        limit_.count_packed(BodyStream(file, limit_, false).size());
        workbook_ = open_workbook(file, max_size, limit_, notes);
        std::string others;
        while (const std::optional<Sheet> sheet = workbook_->next_sheet()) {
            if (wanted ? ascii_lower(trim(sheet->name)) == ascii_lower(trim(*wanted)) : !sheet->is_hidden) {
                name_ = file->name + ": only the sheet " + in_quotes(sheet->name);
                rows_ = stream_sheet(*workbook_, SheetForm::csv, limit_);
                if (rows_ || wanted) return;
            }
            if (others.size() < kibibytes(1).count)
                others += (others.empty() ? "" : ", ") + in_quotes(sheet->name);
        }
        if (wanted) throw StageError("sheet", "it has no sheet " + in_quotes(*wanted) + ", only " + others);
    }

    // The next block is parsed on another thread, while this one makes records of the last.
    bool read(std::string& out) override {
        const std::string block = ahead_.valid() ? ahead_.get() : next_block();
        if (!block.empty()) ahead_ = std::async(std::launch::async, &SheetAsCsv::next_block, this);
        out += block;
        return !block.empty();
    }

private:
    // What was read before an error is given first.
    std::string next_block() {
        std::string block;
        try {
            while (!error_ && block.size() < kibibytes(512).count && read_rows(block)) continue;
        } catch (const StageError& trouble) {
            error_ = trouble.error();
        }
        if (error_ && block.empty()) throw StageError(*error_);
        return block;
    }

    bool read_rows(std::string& out) {
        if (rows_ && rows_->read(out)) return true;
        rows_.reset();
        for (std::optional<Sheet> next; !is_chosen_ && (next = workbook_->next_sheet());) {
            is_chosen_ = !next->is_hidden && workbook_->next_row();
            if (is_chosen_)
                notes_.warn(name_ + " is read, and not " + in_quotes(next->name) +
                            R"(; set "sheet" to choose)");
        }
        return false;
    }

    UnpackLimit limit_;
    Notes& notes_;
    bool is_chosen_;
    std::string name_;
    std::unique_ptr<Workbook> workbook_;
    std::shared_ptr<ByteStream> rows_;
    std::optional<Error> error_;
    std::future<std::string> ahead_;  // Last, so that it is waited for first.
};

}  // namespace

std::unique_ptr<RecordReader> read_sheet(const std::shared_ptr<const Body>& file,
                                         const std::optional<std::string>& sheet, CsvHints hints,
                                         Bytes max_size, Notes& notes) try {
    hints.delimiter = Delimiter{','};
    hints.quotes = true;
    return read_csv(LineReader(std::make_shared<SheetAsCsv>(file, sheet, max_size, notes), file->name,
                               Charset(), max_size),
                    std::move(hints));
} catch (const StageError& trouble) {
    throw StageError(trouble.error().kind, file->name + ": " + trouble.error().message);
}
#else
std::unique_ptr<RecordReader> read_sheet(const std::shared_ptr<const Body>& /*file*/,
                                         const std::optional<std::string>& /*sheet*/, CsvHints /*hints*/,
                                         Bytes /*max_size*/, Notes& /*notes*/) {
    throw StageError("unsupported",
                     "this program was built without the document formats, so it reads no workbook");
}
#endif

}  // namespace weirline::stages
