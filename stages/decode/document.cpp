#include "decode/document.hpp"

#include "decode/docx.hpp"
#include "decode/flowed_text.hpp"
#include "decode/markdown_title.hpp"
#include "decode/pdf.hpp"
#include "decode/utf8_text.hpp"

#include <weirline/json_memory.hpp>
#include <weirline/suggest.hpp>

namespace weirline::stages {
namespace {

void count_replaced(Notes& notes, std::size_t replaced) {
    if (replaced > 0) notes.count("invalid byte sequences replaced by U+FFFD", replaced);
}

}  // namespace

std::optional<Document> DocumentReader::scan(const Source& source, Notes& notes,
                                             const std::stop_token& stop) {
    std::optional<Page> page = read_without_tree(source.body->loaded, source.charset, stop);
    if (!page) return std::nullopt;
    count_replaced(notes, page->replaced);
    return Document{std::move(page->text), std::move(page->title)};
}

Document DocumentReader::read(const Source& source, UnpackLimit& limit, Notes& notes,
                              const std::stop_token& stop) try {
    const std::string& bytes = source.body->loaded;
    if (source.media == Media::html) {
        const PageMemory memory{std::max(source.tree_memory, PageMemory::unasked.count),
                                PageMemory::limit_for(options_.max_size)};
        Page page = html_.read(bytes, source.charset, source.address, memory, stop);
        count_replaced(notes, page.replaced);
        return {std::move(page.text), std::move(page.title)};
    }
    if (source.media == Media::pdf) {
        PdfText pdf = pdf_text(bytes, options_.max_size, stop);
        if (pdf.has_lost_text) notes.count("PDF files that lost text in a missing or damaged font", 1);
        return {std::move(pdf.text), std::move(pdf.title)};
    }
    if (source.media == Media::docx) {
        DocxText docx = docx_text(source.body, {options_.markdown, options_.max_size, limit, notes, stop});
        return {std::move(docx.text), std::move(docx.title)};
    }
    const Utf8Text text(bytes, source.charset.value_or(Charset()));
    count_replaced(notes, text.replaced());
    if (text.replaced() > 0 && !source.charset && !source.body->name.empty()) {
        notes.warn(in_quotes(source.body->name) +
                   R"( is not UTF-8; set "charset" to its own, such as windows-1252)");
    }
    // Or a sitemap that came empty would pass for a text.
    if (source.media == Media::xml && trim(text.view()).empty()) throw StageError("xml", "the XML is empty");
    if (source.media == Media::json) {
        // A shorter text cannot reach the limit.
        if (text.view().size() > mebibytes(1).count) checked_json_memory(text.view(), options_.most_json);
        return {json_.parse(text.view())};
    }
    if (source.media == Media::markdown) return {std::string(text.view()), markdown_title(text.view())};
    return {unwrap_flowed(text.view(), source.body->type)};
} catch (...) {
    html_.release();
    throw;
}

}  // namespace weirline::stages
