#pragma once

#include "decode/container.hpp"
#include "decode/document.hpp"

namespace weirline::stages {

// What the parts of one input share.
struct DecodeContext {
    const DecodeOptions& options;
    DocumentReader& reader;
    Notes& notes;
    std::stop_token stop;
    UnpackLimit limit{options.max_size, stop};
};

// The bytes of the input or of one part: what they are, below any compression, and how to get at them.
class Content {
public:
    // `is_input`: these are the bytes that the stage was given. `is_outermost`: they never were a part.
    Content(Part part, DecodeContext& context, bool is_input, bool is_outermost);

    // Looks at the first bytes, and sets type() and media(). Call it before the rest.
    void identify();
    const std::string& type() const { return type_; }
    Media media() const { return media_; }

    // Whether it has to be loaded before it is opened or read.
    bool needs_loading() const;
    // Loads until it has all, or more than `most` bytes, and says how many it has. Throws past max_size.
    std::size_t load(std::size_t most);
    bool is_loaded() const { return loaded_ != nullptr; }
    // For JSON that is loaded: what its values will take, up to the limit.
    std::size_t memory_of_values() const;

    // Null for a document.
    std::unique_ptr<Container> open(const std::string& path);
    // What read() has found that the tree of a page takes.
    std::size_t tree_memory() const { return tree_memory_; }
    // Whether it is a page that read() will try to read without a tree.
    bool is_scanned() const {
        return media_ == Media::html && context_.options.wants_all_text() && !needs_tree_;
    }
    // Whether read() converts it to Markdown.
    bool gives_markdown() const;
    // Nothing if that try fails, or if tree_memory() has grown. The next call builds the tree.
    std::optional<Document> read(std::string_view address);
    // Reads what a container has left, so that a checksum at the end is seen.
    void finish();

    bool is_broken() const { return input_ && input_->is_broken(); }
    // All of its bytes, as a failure can keep them. Null if they were only streamed.
    const std::shared_ptr<const Body>& kept() const { return kept_; }

private:
    Input& input();
    std::string_view head(std::size_t size);
    bool unwrap();
    std::string stated_type() const;
    void correct_type();
    std::optional<Charset> labelled_charset();
    std::optional<Charset> charset();

    DecodeContext& context_;
    const bool is_input_;
    const bool is_outermost_;
    const bool may_be_cut_;
    std::string declared_type_;
    std::string file_name_;
    std::optional<std::size_t> size_;
    std::shared_ptr<const Body> kept_;
    std::shared_ptr<const Body> loaded_;  // Without compression.
    std::shared_ptr<Input> input_;
    std::size_t layers_ = 0;  // Of compression.
    std::size_t tree_memory_ = 0;
    bool needs_tree_ = false;
    std::string type_;
    Media media_ = Media::unknown;
};

}  // namespace weirline::stages
