#pragma once

#include "decode/decode_options.hpp"
#include "decode/media_type.hpp"
#include "decode/streams.hpp"

namespace weirline::stages {

struct Document {
    Json content;
    std::optional<std::string> title{};
};

// Decodes what holds no further parts. It keeps its parsers between documents. For one thread at a time.
class DocumentReader {
public:
    struct Source {
        Media media;
        std::shared_ptr<const Body> body;
        std::optional<Charset> charset;
        std::string_view address;
        std::size_t tree_memory = 0;  // What is held for the tree of a page.
    };

    explicit DocumentReader(const DecodeOptions& options) : options_(options) {}

    // For a PDF it waits. Throws StageError, and NeedsMemory for a page.
    Document read(const Source& source, UnpackLimit& limit, Notes& notes, const std::stop_token& stop);
    // For HTML of which all the text is wanted. Nothing if the page takes read(), and the memory for a tree.
    static std::optional<Document> scan(const Source& source, Notes& notes, const std::stop_token& stop);
    std::string sniff_type(std::string_view bytes) { return sniffer_.type_of(bytes); }

private:
    const DecodeOptions& options_;
    PageReader html_{options_};
    JsonParser json_;
    TypeSniffer sniffer_;
};

}  // namespace weirline::stages
