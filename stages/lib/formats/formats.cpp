#include "lib/formats/formats.hpp"

#include "lib/formats/parsers.hpp"

#include <unordered_map>

namespace weirline::stages {
namespace {

using Access = Format::Access;

const std::vector<Format>& all_formats() {
    static const std::vector<Format> formats{
        {.types = {"text/plain"},
         .extensions = {"txt", "text", "log", "rst"},
         .read = parse_text,
         .is_written_as_text = true,
         .is_list = true},
        {.types = {"text/markdown", "text/x-markdown"},
         .extensions = {"md", "markdown", "mdown", "mdx", "mkd", "qmd", "rmd"},
         .mislabels = {"text/plain"},
         .read = parse_markdown,
         .is_written_as_text = true},
        {.types = {"text/html"},
         .extensions = {"html", "htm"},
         .read = parse_html,
         .is_written_as_text = true,
         .memory_factor = 3},
        {.types = {"application/xhtml+xml"},
         .extensions = {"xhtml"},
         .read = parse_html,
         .is_written_as_text = true,
         .memory_factor = 3},
        {.types = {"application/xml"}, .extensions = {"xml"}, .read = parse_xml, .is_written_as_text = true},
        {.types = {"application/json"},
         .extensions = {"json"},
         .read = parse_json,
         .field = "data",
         .is_written_as_text = true},
        {.types = {"application/x-ndjson", "application/jsonl", "application/jsonlines", "application/ndjson",
                   "application/x-jsonlines"},
         .extensions = {"jsonl", "ndjson"},
         .open = parse_json_lines,
         .field = "data",
         .access = Access::streamed,
         .is_written_as_text = true,
         .is_list = true},
        {.types = {"text/csv", "application/csv"},
         .extensions = {"csv"},
         .mislabels = {"application/vnd.ms-excel"},
         .open = parse_csv,
         .field = "data",
         .access = Access::streamed,
         .is_written_as_text = true,
         .is_list = true},
        {.types = {"text/tab-separated-values"},
         .extensions = {"tsv"},
         .open = parse_csv,
         .field = "data",
         .access = Access::streamed,
         .is_written_as_text = true,
         .is_list = true},
        {.types = {sitemap_type}, .open = parse_sitemap, .field = "sitemap", .access = Access::streamed},
        {.types = {"application/pdf", "application/x-pdf"},
         .extensions = {"pdf"},
         .read = parse_pdf,
         .waits = true,
         .memory_factor = 4},
        {.types = {"application/vnd.openxmlformats-officedocument.wordprocessingml.document"},
         .extensions = {"docx"},
         .mislabels = {"application/msword", "application/zip", "application/x-zip-compressed"},
         .read = parse_docx,
         .memory_factor = 16},
        {.types = {"application/vnd.openxmlformats-officedocument.presentationml.presentation",
                   "application/vnd.openxmlformats-officedocument.presentationml.slideshow"},
         .extensions = {"pptx", "pptm", "ppsx"},
         .mislabels = {"application/vnd.ms-powerpoint", "application/zip", "application/x-zip-compressed"},
         .read = parse_pptx,
         .access = Access::seekable,
         .memory_factor = 2},
        {.types = {"application/vnd.oasis.opendocument.text"},
         .extensions = {"odt"},
         .mislabels = {"application/zip"},
         .read = parse_odf,
         .memory_factor = 16},
        {.types = {"application/vnd.oasis.opendocument.presentation"},
         .extensions = {"odp"},
         .mislabels = {"application/zip"},
         .read = parse_odf,
         .access = Access::seekable,
         .memory_factor = 2},
        {.types = {"application/epub+zip"},
         .extensions = {"epub"},
         .mislabels = {"application/zip"},
         .read = parse_epub,
         .memory_factor = 16},
        {.types = {"application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
                   "application/vnd.ms-excel.sheet.macroenabled.12"},
         .extensions = {"xlsx", "xlsm"},
         .mislabels = {"application/vnd.ms-excel", "application/zip", "application/x-zip-compressed"},
         .open = parse_workbook,
         .access = Access::seekable,
         .holds_documents = true},
        {.types = {"application/vnd.oasis.opendocument.spreadsheet"},
         .extensions = {"ods"},
         .mislabels = {"application/zip"},
         .open = parse_workbook,
         .access = Access::seekable,
         .holds_documents = true},
        {.types = {"application/x-ipynb+json"},
         .extensions = {"ipynb"},
         .mislabels = {"text/plain", "application/json"},
         .read = parse_notebook,
         .is_written_as_text = true,
         .memory_factor = 8},
        {.types = {"message/rfc822", "message/global"},
         .extensions = {"eml"},
         .open = parse_mail,
         .holds_documents = true,
         .memory_factor = 4},
        {.types = {"application/mbox"},
         .extensions = {"mbox"},
         .open = parse_mbox,
         .access = Access::streamed,
         .holds_documents = true},
        {.types = {"application/warc"},
         .extensions = {"warc", "wet"},
         .open = parse_warc,
         .access = Access::streamed,
         .holds_documents = true},
        {.types = {"application/zip", "application/x-zip-compressed"},
         .extensions = {"zip"},
         .open = parse_zip,
         .access = Access::seekable,
         .holds_documents = true},
        {.types = {"application/x-tar", "application/x-gtar"},
         .extensions = {"tar", "tgz"},
         .open = parse_tar,
         .access = Access::streamed,
         .holds_documents = true},
        // Compression is taken off before a format is chosen.
        {.types = {"application/gzip", "application/x-gzip"}, .extensions = {"gz", "gzip"}},
        {.types = {"application/zstd"}, .extensions = {"zst", "zstd"}},
        // These are written as text, but that is drawing commands and markup.
        {.types = {"image/svg+xml"}},
        {.types = {"text/rtf", "application/rtf"}},
    };
    return formats;
}

using Index = std::unordered_map<std::string_view, const Format*>;

Index index_by(Format::Words Format::*words) {
    Index index;
    for (const Format& format : all_formats()) {
        for (const std::string_view word : format.*words) index.emplace(word, &format);
    }
    return index;
}

}  // namespace

const Format& format_of_type(std::string_view type) {
    static const Index known = index_by(&Format::types);
    static const Format unknown;
    if (const auto found = known.find(type); found != known.end()) return *found->second;
    if (type.ends_with("/json") || type.ends_with("+json")) return *known.at("application/json");
    if (type.ends_with("xml")) return *known.at("application/xml");
    const bool is_text = type.starts_with("text/") || type.starts_with("message/") ||
                         type.ends_with("javascript") || type.ends_with("yaml");
    return is_text ? *known.at("text/plain") : unknown;
}

const Format& converted_format() {
    static const Format format{.read = parse_with_converter, .waits = true, .memory_factor = 4};
    return format;
}

const Format& image_format() {
    static const Format format{.types = {"image/png", "image/jpeg", "image/tiff", "image/gif", "image/bmp",
                                         "image/webp", "image/jp2", "image/x-portable-bitmap",
                                         "image/x-portable-graymap", "image/x-portable-pixmap"},
                               .read = parse_image,
                               .waits = true,
                               .memory_factor = 4};
    return format;
}

std::string_view type_for_extension(std::string_view extension) {
    static const Index known = index_by(&Format::extensions);
    const auto found = known.find(extension);
    return found == known.end() ? "" : found->second->types.front();
}

bool is_document_extension(std::string_view extension) {
    const Format& format = format_of_type(type_for_extension(extension));
    return format.is_supported() && !format.is_list;
}

}  // namespace weirline::stages
