#pragma once

#include "lib/formats/decode_options.hpp"
#include "lib/formats/formats.hpp"
#include "lib/formats/streams.hpp"
#include "lib/formats/type_sniffer.hpp"

namespace weirline::stages {

// Parsers that are costly to make, and so are kept between documents. For one thread at a time.
struct DecodeTools {
    explicit DecodeTools(const DecodeOptions& options) : html(options) {}

    PageReader html;
    JsonParser json;
    TypeSniffer sniffer;
};

// What the parts of one input share.
struct DecodeContext {
    const DecodeOptions& options;
    DecodeTools& tools;
    Notes& notes;
    std::stop_token stop;
    UnpackLimit limit{options.max_size, stop};
};

// The bytes of the input or of one part: what they are, below any compression, and how to get at them.
class Content {
public:
    // `is_input`: these are the bytes that the stage was given. `is_outermost`: they never were a part.
    Content(Part part, DecodeContext& context, bool is_input, bool is_outermost);

    // Looks at the first bytes, and sets type() and format(). Call it before the rest.
    void identify();
    const std::string& type() const { return type_; }
    const Format& format() const { return *format_; }

    // Whether it has to be loaded before it is opened or read.
    bool needs_loading() const;
    // Loads until it has all, or more than `most` bytes, and says how many it has. Throws past max_size.
    std::size_t load(std::size_t most);
    bool is_loaded() const { return loaded_ != nullptr; }
    // What decoding takes, once it is loaded. `is_held`: the run counts the bytes themselves already.
    std::size_t working_memory(bool is_held) const;

    // Nothing if it has to be called again, once working_memory() is held.
    std::optional<Document> read(std::string_view address);
    // Reads what a container has left, so that a checksum at the end is seen.
    void finish();

    bool is_broken() const { return input_ && input_->is_broken(); }
    // All of its bytes, as a failure can keep them. Null if they were only streamed.
    const std::shared_ptr<const Body>& kept() const { return kept_; }

    // The rest is for parsers.
    DecodeContext& context() const { return context_; }
    const std::shared_ptr<const Body>& loaded() const { return loaded_; }
    Input& input() { return *shared_input(); }
    const std::shared_ptr<Input>& shared_input();
    std::unique_ptr<BodyStream> seekable() const;
    // The same for a file that is read in several passes. Its size raises the limit once.
    const std::shared_ptr<const Body>& package();
    // The command that `convert` has for it, or null.
    const std::vector<std::string>* converter() const;
    // For loaded bytes that unpack to more, so that they raise the limit as streamed ones do.
    void count_as_packed() const;
    std::optional<Charset> charset();
    const std::string& file_name() const { return file_name_; }
    std::string type_with_parameters() const;
    // How often read() has given nothing, and the memory that it asked for by throwing NeedsMemory.
    std::size_t tries() const { return tries_; }
    std::size_t extra_memory() const { return extra_memory_; }

private:
    std::string_view head(std::size_t size);
    bool unwrap();
    std::string stated_type() const;
    void correct_type();
    std::optional<Charset> labelled_charset();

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
    std::size_t extra_memory_ = 0;
    std::size_t tries_ = 0;
    std::string type_;
    const Format* format_ = &format_of_type("");
};

}  // namespace weirline::stages
