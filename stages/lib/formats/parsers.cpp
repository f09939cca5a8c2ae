#include "lib/formats/parsers.hpp"

#include "lib/formats/archive.hpp"
#include "lib/formats/content.hpp"
#include "lib/formats/flowed_text.hpp"
#include "lib/formats/mail.hpp"
#include "lib/formats/markdown_title.hpp"
#include "lib/formats/mbox.hpp"
#include "lib/formats/notebook.hpp"
#include "lib/formats/office/docx.hpp"
#include "lib/formats/office/epub.hpp"
#include "lib/formats/office/odf.hpp"
#include "lib/formats/office/pptx.hpp"
#include "lib/formats/pdf.hpp"
#include "lib/formats/rows.hpp"
#include "lib/formats/sheets/sheet_parts.hpp"
#include "lib/formats/sitemap.hpp"
#include "lib/formats/warc.hpp"
#include "lib/text/utf8_text.hpp"

#include <weirline/json_memory.hpp>
#include <weirline/suggest.hpp>

namespace weirline::stages {
namespace {

void count_replaced(Notes& notes, std::size_t replaced) {
    if (replaced > 0) notes.count("invalid byte sequences replaced by U+FFFD", replaced);
}

// Calls `use` with the content as UTF-8.
template <class Use>
Document with_text(Content& content, Use use) {
    const Body& body = *content.loaded();
    const std::optional<Charset> charset = content.charset();
    const Utf8Text text(body.loaded, charset.value_or(Charset()));
    Notes& notes = content.context().notes;
    count_replaced(notes, text.replaced());
    if (text.replaced() > 0 && !charset && !body.name.empty())
        notes.warn(in_quotes(body.name) + R"( is not UTF-8; set "charset" to its own, such as windows-1252)");
    return use(text.view());
}

std::string stem_of(const Content& content) {
    return repair_utf8(std::filesystem::path(content.file_name()).stem());
}

// A page starts at the empty line above it.
Document of_pages(std::vector<std::string> pages, std::string title) {
    std::string text;
    Json::Array starts;
    std::size_t points = 0;
    for (std::string& page : pages) {
        starts.emplace_back(points);
        const std::size_t before = text.size();
        if (!page.empty()) text.append(text.empty() ? "" : "\n\n").append(std::exchange(page, {}));
        points += count_code_points(std::string_view(text).substr(before));
    }
    starts.emplace_back(points);
    return {std::move(text), std::move(title), false, std::move(starts)};
}

template <class Read>
Document read_office(Content& content, Read read) {
    DecodeContext& context = content.context();
    const DecodeOptions& options = context.options;
    OfficeText text = read(content.package(), OfficeOptions{options.markdown, options.max_size, context.limit,
                                                            context.notes, context.stop});
    Document document = text.slides.empty() ? Document{std::move(text.text), std::move(text.title)}
                                            : of_pages(std::move(text.slides), std::move(text.title));
    document.is_markdown = options.markdown;
    return document;
}

RowsFile rows_file(Content& content, const std::string& path) {
    const std::string& name = !path.empty() ? path : content.file_name();
    return {content.shared_input(), name.empty() ? "line" : name, content.type_with_parameters(),
            content.charset()};
}

}  // namespace

std::optional<Document> parse_text(Content& content, std::string_view /*address*/) {
    return with_text(content, [&](std::string_view text) {
        return Document{unwrap_flowed(text, content.loaded()->type)};
    });
}

std::optional<Document> parse_markdown(Content& content, std::string_view /*address*/) {
    return with_text(content, [](std::string_view text) {
        return Document{std::string(text), markdown_title(text)};
    });
}

std::optional<Document> parse_xml(Content& content, std::string_view /*address*/) {
    return with_text(content, [](std::string_view text) {
        // Or a sitemap that came empty would pass for a text.
        if (trim(text).empty()) throw StageError("xml", "the XML is empty");
        return Document{std::string(text)};
    });
}

std::optional<Document> parse_json(Content& content, std::string_view /*address*/) {
    DecodeContext& context = content.context();
    return with_text(content, [&](std::string_view text) {
        // A shorter text cannot reach the limit.
        if (text.size() > mebibytes(1).count) checked_json_memory(text, context.options.most_json);
        return Document{context.tools.json.parse(text)};
    });
}

// A page is first scanned, which takes little memory. If that cannot do, the next call builds its tree.
std::optional<Document> parse_html(Content& content, std::string_view address) {
    DecodeContext& context = content.context();
    const DecodeOptions& options = context.options;
    const std::string& bytes = content.loaded()->loaded;
    std::optional<Page> page;
    if (options.wants_all_text() && content.tries() == 0) {
        page = read_without_tree(bytes, content.charset(), context.stop);
    } else {
        const PageMemory memory{std::max(content.extra_memory(), PageMemory::unasked.count),
                                PageMemory::limit_for(options.max_size)};
        try {
            page = context.tools.html.read(bytes, content.charset(), address, memory, context.stop);
        } catch (...) {
            context.tools.html.release();
            throw;
        }
    }
    if (!page) return std::nullopt;
    count_replaced(context.notes, page->replaced);
    return Document{std::move(page->text), std::move(page->title),
                    options.markdown && options.html != HtmlMode::keep};
}

std::optional<Document> parse_pdf(Content& content, std::string_view /*address*/) {
    DecodeContext& context = content.context();
    PdfText pdf =
        pdf_text(content.loaded()->loaded, context.options.ocr, context.options.max_size, context.stop);
    if (pdf.has_lost_text) context.notes.count("PDF files that lost text in a missing or damaged font", 1);
    if (const auto blank = std::ranges::count(pdf.pages, ""); blank > 0 && !context.options.ocr.is_on)
        context.notes.count(R"(PDF pages without text; "ocr" reads those that are scans)", blank);
    return of_pages(std::move(pdf.pages), pdf.title.empty() ? stem_of(content) : std::move(pdf.title));
}

std::optional<Document> parse_docx(Content& content, std::string_view /*address*/) {
    return read_office(content, docx_text);
}
std::optional<Document> parse_pptx(Content& content, std::string_view /*address*/) {
    return read_office(content, pptx_text);
}
std::optional<Document> parse_odf(Content& content, std::string_view /*address*/) {
    return read_office(content, odf_text);
}
std::optional<Document> parse_epub(Content& content, std::string_view /*address*/) {
    return read_office(content, epub_text);
}

std::optional<Document> parse_notebook(Content& content, std::string_view address) {
    const std::string text = notebook_text(parse_json(content, address).value_or(Document()).content);
    return Document{text, markdown_title(text), true};
}

std::optional<Document> parse_image(Content& content, std::string_view /*address*/) {
    DecodeContext& context = content.context();
    const std::string& bytes = content.loaded()->loaded;
    if (std::ranges::count(image_format().types, context.tools.sniffer.type_of(bytes)) == 0)
        throw StageError("corrupt", "it is not the image that its type says");
    return Document{image_text(bytes, context.options.ocr, context.options.max_size, context.stop),
                    stem_of(content)};
}

std::optional<Document> parse_with_converter(Content& content, std::string_view /*address*/) {
    DecodeContext& context = content.context();
    const std::string printed =
        run_converter(*content.converter(), content.loaded()->loaded, context.options.max_size, context.stop);
    const Utf8Text text(printed, Charset());
    count_replaced(context.notes, text.replaced());
    return Document{std::string(text.view()), stem_of(content)};
}

std::unique_ptr<Container> parse_workbook(Content& content, const std::string& /*path*/) {
    DecodeContext& context = content.context();
    const DecodeOptions& options = context.options;
    const SheetForm form = !options.data_as_text ? SheetForm::csv
                           : options.markdown    ? SheetForm::markdown
                                                 : SheetForm::text;
    return open_sheets(open_workbook(content.package(), options.max_size, context.limit, context.notes),
                       content.type(), form, context.limit, context.notes);
}

std::unique_ptr<Container> parse_csv(Content& content, const std::string& path) {
    return open_rows(rows_file(content, path), true, content.context().options, content.context().notes);
}

std::unique_ptr<Container> parse_json_lines(Content& content, const std::string& path) {
    return open_rows(rows_file(content, path), false, content.context().options, content.context().notes);
}

std::unique_ptr<Container> parse_sitemap(Content& content, const std::string& /*path*/) {
    return open_sitemap(content.input(), content.charset());
}

std::unique_ptr<Container> parse_mail(Content& content, const std::string& /*path*/) {
    content.count_as_packed();
    return open_mail(content.loaded()->loaded, content.context().options.charset);
}

std::unique_ptr<Container> parse_mbox(Content& content, const std::string& /*path*/) {
    return open_mbox(content.input());
}

std::unique_ptr<Container> parse_warc(Content& content, const std::string& /*path*/) {
    return open_warc(content.input(), content.context().limit, content.context().notes);
}

std::unique_ptr<Container> parse_zip(Content& content, const std::string& /*path*/) {
    DecodeContext& context = content.context();
    return open_zip(content.seekable(), context.limit, context.notes, context.options.charset);
}

std::unique_ptr<Container> parse_tar(Content& content, const std::string& /*path*/) {
    DecodeContext& context = content.context();
    return open_tar(content.input(), context.limit, context.notes, context.options.charset);
}

}  // namespace weirline::stages
