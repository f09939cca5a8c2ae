#pragma once

// The table of document formats. A new format is one entry in formats.cpp, and its parser.

#include "lib/formats/container.hpp"

namespace weirline::stages {

class Content;

struct Document {
    Json content;
    std::optional<std::string> title{};
    bool is_markdown = false;   // It was converted to Markdown.
    Json::Array page_starts{};  // Where each page starts, in code points, and last where the text ends.
};

struct Format {
    enum class Access {
        loaded,    // All of its bytes are in memory, within max_size.
        streamed,  // It is read once, from start to end.
        seekable,  // It is read in place if it can be, and else loaded.
    };
    using Words = std::vector<std::string_view>;

    Words types{};       // Media types. The first is the one that its extensions stand for.
    Words extensions{};  // Without the dot.
    Words mislabels{};   // Types that servers are known to give to files with those extensions.

    // A format has one of these, or none if it cannot be decoded. Both throw StageError.
    // `read` gives nothing if it has to be called again with more memory.
    std::optional<Document> (*read)(Content& content, std::string_view address) = nullptr;
    std::unique_ptr<Container> (*open)(Content& content, const std::string& path) = nullptr;

    std::string_view field = "text";  // Where its text, or each of its values, goes.
    Access access = Access::loaded;
    bool is_written_as_text = false;
    bool holds_documents = false;  // Its parts are files, and not values.
    bool is_list = false;          // A file of it is a list of records, and not one document.
    bool waits = false;            // For another process.
    // What decoding a large one takes, in times its size, beside the bytes themselves.
    std::size_t memory_factor = 0;

    bool is_supported() const { return read != nullptr || open != nullptr; }
    bool is_data() const { return field != "text"; }
    // `type` is its first.
    bool is(std::string_view type) const { return !types.empty() && types.front() == type; }
};

// `type` is in lower case and has no parameters. An unknown one gives a format that is not supported.
const Format& format_of_type(std::string_view type);
// Empty for an extension that says nothing.
std::string_view type_for_extension(std::string_view extension);
// Whether files with this extension are documents, and not lists of lines or records.
bool is_document_extension(std::string_view extension);

// For what `convert` and `ocr` give to a program.
const Format& converted_format();
const Format& image_format();

// A sitemap has no media type of its own, so it is known by its first bytes.
inline constexpr std::string_view sitemap_type = "application/x-sitemap";

}  // namespace weirline::stages
