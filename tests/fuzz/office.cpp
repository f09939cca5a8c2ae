// The input is the XML inside each kind of Office file, a notebook, a cell's format, and a PDF's layout.

#include "lib/formats/notebook.hpp"
#include "lib/formats/office/epub.hpp"
#include "lib/formats/office/odf.hpp"
#include "lib/formats/office/pptx.hpp"
#include "lib/formats/pdf_hyphens.hpp"
#include "lib/formats/pdf_layout.hpp"
#include "lib/formats/sheets/cell_format.hpp"
#include "lib/formats/sheets/workbook.hpp"
#include "stages/office_files.hpp"
#include "targets.hpp"

#include <weirline/text.hpp>

namespace weirline::fuzz {

bool office(std::string_view input) {
    using namespace stages;
    namespace make = testing::office;
    const std::string xml(input);
    const Bytes most = kibibytes(256);
    UnpackLimit limit(most, {});
    Notes notes;
    const OfficeOptions options{input.size() % 2 == 0, most, limit, notes, {}};
    const auto body = [](std::string file) { return std::make_shared<const Body>(Body{std::move(file)}); };
    const auto whole = [](OfficeText text) {
        for (const std::string& slide : text.slides) text.text += slide;
        return text.title + text.text;
    };
    const auto sheets = [&](std::string file) {
        std::string text;
        for (const auto workbook = open_workbook(body(std::move(file)), most, limit, notes);
             workbook->next_sheet();) {
            const auto rows =
                stream_sheet(*workbook, options.markdown ? SheetForm::markdown : SheetForm::csv, limit);
            while (rows && rows->read(text)) continue;
        }
        return text;
    };
    const auto layout = [&] {
        PdfLayoutReader reader;
        std::string output = xml;
        reader.read(output);
        OfficeText text{reader.title, "", without_running_heads(std::move(reader.pages))};
        settle_hyphens(text.slides);
        return whole(std::move(text));
    };
    const std::vector<std::function<std::string()>> readers{
        [&] { return whole(odf_text(body(make::odf(xml, xml)), options)); },
        [&] { return whole(pptx_text(body(make::pptx({xml + "<chart r:id='1'/>"}, "", xml)), options)); },
        [&] { return whole(epub_text(body(make::epub(xml, "")), options)); },
        [&] { return sheets(make::odf(xml)); },
        [&] {
            return sheets(make::xlsx({{"name='s'", xml}}, "<si><t>a</t></si>", {"=22"}));
        },
        [&] { return notebook_text(JsonParser().parse(xml)); },
        [&] {
            return CellFormat(xml).show(std::to_string(static_cast<double>(input.size()) * 997.3 - 2000),
                                        options.markdown);
        },
        layout};
    std::size_t accepted = 0;
    for (const auto& read : readers) {
        try {
            limit = UnpackLimit(most, {});
            require(is_utf8(read()), "the text is UTF-8", "reader " + std::to_string(&read - readers.data()));
            ++accepted;
        } catch (const StageError& error) {
            require(error.error().severity == Severity::permanent, "damage ends no run", error.what());
        }
    }
    return accepted > 3;
}

}  // namespace weirline::fuzz
