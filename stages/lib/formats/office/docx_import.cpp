#include "lib/formats/office/docx_import.hpp"

#include "lib/formats/formats.hpp"
#include "lib/formats/mail.hpp"
#include "lib/html/page.hpp"
#include "lib/text/content_type.hpp"
#include "lib/text/utf8_text.hpp"

#include <weirline/suggest.hpp>
#include <weirline/text.hpp>

namespace weirline::stages {
namespace {

void note_invalid_bytes(Notes& notes, std::size_t replaced) {
    if (replaced > 0) notes.count("invalid byte sequences replaced by U+FFFD", replaced);
}

std::string imported_type(const Body& body) {
    std::string declared = essence_of(body.type);
    if (!declared.empty() && declared != "application/octet-stream") return declared;
    const std::string extension = extension_of(body.name);
    return std::string(extension == "mht" || extension == "mhtml" ? "message/rfc822"
                                                                  : type_for_extension(extension));
}

bool is_page(std::string_view type) { return type == "text/html" || type == "application/xhtml+xml"; }

std::string page_or_text(const Body& body, const OfficeOptions& options) {
    std::optional<Charset> charset = Charset::marked(body.loaded);
    if (!charset) charset = Charset::named(charset_label_of(body.type));
    const std::string type = imported_type(body);
    if (is_page(type)) {
        HtmlOptions html;
        html.markdown = options.markdown;
        const std::size_t limit = PageMemory::limit_for(options.max_size);
        Page page = PageReader(html).read(body.loaded, charset, "", {limit, limit}, options.stop);
        note_invalid_bytes(options.notes, page.replaced);
        return std::move(page.text);
    }
    if (!format_of_type(type).is("text/plain") || body.loaded.starts_with("{\\rtf")) {
        throw StageError("unsupported",
                         "it is " + (type.empty() ? "of no known type" : in_quotes(type)) +
                             ", which cannot be decoded there; open the file in Word and save it again");
    }
    const Utf8Text text(body.loaded, charset.value_or(Charset()));
    note_invalid_bytes(options.notes, text.replaced());
    std::string lines(text.view());
    for (std::size_t at = 0; at < lines.size(); ++at) {
        if (lines[at] == '\r' && lines[at + 1] != '\n') lines[at] = '\n';
    }
    std::erase(lines, '\r');
    return lines;
}

// The page is the first of its parts that is HTML or text. The others are what the page refers to.
std::string web_archive_text(const Body& body, const OfficeOptions& options) {
    const auto archive = open_mail(body.loaded, std::nullopt);
    while (const std::optional<Part> part = archive->next()) {
        if (part->error) throw StageError(*part->error);
        const std::string type = imported_type(*part->body);
        if (is_page(type) || type == "text/plain") return page_or_text(*part->body, options);
    }
    throw StageError("corrupt", "it is a web archive without a page");
}

}  // namespace

std::string imported_text(const std::shared_ptr<const Body>& part, const OfficeOptions& options) try {
    if (part->loaded.empty()) return "";
    if (part->loaded.starts_with("PK\3\4")) {
        OfficeOptions inner = options;
        ++inner.depth;
        return docx_text(part, inner).text;
    }
    const std::string type = imported_type(*part);
    const bool is_web_archive = format_of_type(type).is("message/rfc822") || type == "multipart/related" ||
                                type == "application/x-mimearchive";
    return is_web_archive ? web_archive_text(*part, options) : page_or_text(*part, options);
} catch (const StageError& failure) {
    Error error = failure.error();
    error.message = "in the imported part " + in_quotes(part->name) + ": " + error.message;
    throw StageError(error);
}

}  // namespace weirline::stages
