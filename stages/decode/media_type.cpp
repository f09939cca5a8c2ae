#include "decode/media_type.hpp"

#include "decode/mbox.hpp"

#include <weirline/error.hpp>
#include <weirline/text.hpp>

#include <algorithm>
#include <array>

namespace weirline::stages {
namespace {

constexpr std::string_view docx_type =
    "application/vnd.openxmlformats-officedocument.wordprocessingml.document";

}  // namespace

Media media_of(std::string_view type) {
    using Entry = std::pair<std::string_view, Media>;
    static constexpr auto known = std::to_array<Entry>({
        {"application/csv", Media::csv},
        {"application/gzip", Media::packed},
        {"application/jsonl", Media::json_lines},
        {"application/jsonlines", Media::json_lines},
        {"application/mbox", Media::mbox},
        {"application/ndjson", Media::json_lines},
        {"application/pdf", Media::pdf},
        {"application/warc", Media::warc},
        {"application/x-gtar", Media::tar},
        {"application/x-gzip", Media::packed},
        {"application/x-jsonlines", Media::json_lines},
        {"application/x-ndjson", Media::json_lines},
        {"application/x-pdf", Media::pdf},
        {"application/x-tar", Media::tar},
        {"application/x-zip-compressed", Media::zip},
        {"application/xhtml+xml", Media::html},
        {"application/zip", Media::zip},
        {"application/zstd", Media::packed},
        {docx_type, Media::docx},
        // These two are written as text, but that is drawing commands and markup.
        {"image/svg+xml", Media::unknown},
        {"text/rtf", Media::unknown},
        {"message/global", Media::mail},
        {"message/rfc822", Media::mail},
        {"text/csv", Media::csv},
        {"text/html", Media::html},
        {"text/markdown", Media::markdown},
        {"text/tab-separated-values", Media::csv},
        {"text/x-markdown", Media::markdown},
    });
    if (const auto* found = std::ranges::find(known, type, &Entry::first); found != known.end())
        return found->second;
    if (type.ends_with("/json") || type.ends_with("+json")) return Media::json;
    if (type.ends_with("xml")) return Media::xml;
    const bool is_text = type.starts_with("text/") || type.starts_with("message/") ||
                         type.ends_with("javascript") || type.ends_with("yaml");
    return is_text ? Media::text : Media::unknown;
}

std::string essence_of(std::string_view content_type) {
    return ascii_lower(trim(content_type.substr(0, content_type.find_first_of(";,"))));
}

std::string charset_label_of(std::string_view content_type) { return parameter_of(content_type, "charset"); }

std::string parameter_of(std::string_view content_type, std::string_view key) {
    const std::string lower = ascii_lower(content_type);
    const std::size_t found = lower.find(key);
    const std::size_t start =
        found == std::string::npos ? found : lower.find_first_not_of(" \t=\"'", found + key.size());
    return start == std::string::npos ? ""
                                      : lower.substr(start, lower.find_first_of(" \t;,\"'", start) - start);
}

std::string_view type_for_extension(std::string_view extension) {
    using Entry = std::pair<std::string_view, std::string_view>;
    static constexpr auto types = std::to_array<Entry>({
        {"csv", "text/csv"},
        {"docx", docx_type},
        {"eml", "message/rfc822"},
        {"gz", "application/gzip"},
        {"gzip", "application/gzip"},
        {"htm", "text/html"},
        {"html", "text/html"},
        {"json", "application/json"},
        {"jsonl", "application/x-ndjson"},
        {"log", "text/plain"},
        {"markdown", "text/markdown"},
        {"mbox", "application/mbox"},
        {"md", "text/markdown"},
        {"mdown", "text/markdown"},
        {"mdx", "text/markdown"},
        {"mkd", "text/markdown"},
        {"ndjson", "application/x-ndjson"},
        {"pdf", "application/pdf"},
        {"qmd", "text/markdown"},
        {"rmd", "text/markdown"},
        {"rst", "text/plain"},
        {"tar", "application/x-tar"},
        {"text", "text/plain"},
        {"tgz", "application/x-tar"},
        {"tsv", "text/tab-separated-values"},
        {"txt", "text/plain"},
        {"warc", "application/warc"},
        {"wet", "application/warc"},
        {"xhtml", "application/xhtml+xml"},
        {"xml", "application/xml"},
        {"zip", "application/zip"},
        {"zst", "application/zstd"},
        {"zstd", "application/zstd"},
    });
    const auto* found = std::ranges::find(types, extension, &Entry::first);
    return found == types.end() ? "" : found->second;
}

std::string TypeSniffer::type_of(std::string_view bytes) {
    if (bytes.empty()) return "text/plain";
    // libmagic takes an mbox file for plain text.
    if (starts_like_mbox(bytes)) return "application/mbox";
    if (!magic_) {
        magic_.reset(magic_open(MAGIC_MIME_TYPE));
        if (!magic_ || magic_load(magic_.get(), nullptr) != 0) {
            throw StageError("type", "cannot load libmagic's database", Severity::fatal);
        }
    }
    const char* type = magic_buffer(magic_.get(), bytes.data(), bytes.size());
    return type == nullptr ? "application/octet-stream" : type;
}

}  // namespace weirline::stages
