#include "lib/formats/sitemap.hpp"

#include "lib/formats/xml_reader.hpp"

#include <weirline/text.hpp>

#include <deque>

namespace weirline::stages {
namespace {

constexpr Bytes longest_value = kibibytes(64);

class RootFinder final : public XmlReader {
public:
    // Any bytes are valid in this encoding, and Expat still heeds a mark.
    RootFinder() : XmlReader("ISO-8859-1") {}

    std::string root;

private:
    void on_start(const XmlElement& element) override {
        if (depth() == 1) root = element.name;
    }
};

class Sitemap final : public Container, private XmlReader {
public:
    Sitemap(ByteStream& input, const std::optional<Charset>& charset) : XmlReader("UTF-8"), input_(input) {
        if (charset && !charset->is_utf8()) decoder_.emplace(*charset);
    }

    std::optional<Part> next() override {
        while (entries_.empty() && !ended_) read_block();
        if (entries_.empty() && error_) throw StageError(*error_);
        if (entries_.empty()) return std::nullopt;
        Part entry = std::move(entries_.front());
        entries_.pop_front();
        return entry;
    }

private:
    // The entries before an error still count.
    void read_block() {
        std::string block;
        ended_ = !input_.read(block);
        if (decoder_) decoder_->decode(std::exchange(block, {}), ended_, block);
        try {
            feed(block, ended_);
        } catch (const StageError& trouble) {
            error_ = trouble.error();
            ended_ = true;
        }
    }

    // Some generators wrap the list in another, so an entry may be at any depth. Extensions have elements
    // of the same names, such as image:loc, in other namespaces.
    void on_start(const XmlElement& element) override {
        if (entry_depth_ == 0) {
            if (element.name == "urlset" || element.name == "sitemapindex") {
                in_index_ = element.name == "sitemapindex";
                list_space_ = element.space;
                list_depth_ = depth();
            }
            const bool is_own = element.space == list_space_ || depth() == list_depth_ + 1;
            if (!is_own || (element.name != "url" && element.name != "sitemap" && element.name != "loc"))
                return;
            entry_depth_ = depth();
            entry_space_ = element.space;
            if (element.name == "loc") open_ = &loc_;
        } else if (depth() == entry_depth_ + 1 &&
                   (element.space == list_space_ || element.space == entry_space_ || element.space.empty())) {
            open_ = element.name == "loc" ? &loc_ : element.name == "lastmod" ? &lastmod_ : nullptr;
            if (open_ != nullptr) open_->clear();
        }
    }

    void on_text(std::string_view text) override {
        if (open_ != nullptr && open_->size() <= longest_value.count) *open_ += text;
    }

    void on_end(const XmlElement& element) override {
        if (depth() <= entry_depth_ + 1) open_ = nullptr;
        if (depth() != entry_depth_) return;
        entry_depth_ = 0;
        const std::string loc = std::exchange(loc_, {});
        const std::string lastmod = std::exchange(lastmod_, {});
        Part& entry = entries_.emplace_back(Part{.name = std::to_string(++number_)});
        if (std::max(loc.size(), lastmod.size()) > longest_value.count) {
            entry.error =
                Error{"too_large", "the sitemap's entry is longer than " + to_string(longest_value)};
        } else if (trim(loc).empty()) {
            entry.error = Error{"xml", "the sitemap's entry has no loc"};
        } else {
            entry.value = Json::Object{{"loc", std::string(trim(loc))},
                                       {"lastmod", std::string(trim(lastmod))},
                                       {"index", in_index_ || element.name == "sitemap"}};
        }
    }

    ByteStream& input_;
    std::optional<CharsetDecoder> decoder_;
    std::deque<Part> entries_;
    std::optional<Error> error_;
    std::string list_space_;
    std::string entry_space_;
    std::size_t list_depth_ = 0;
    std::size_t entry_depth_ = 0;  // Zero outside an entry.
    std::string loc_;
    std::string lastmod_;
    std::string* open_ = nullptr;
    std::size_t number_ = 0;
    bool in_index_ = false;
    bool ended_ = false;
};

}  // namespace

bool starts_like_sitemap(std::string_view bytes) {
    constexpr std::size_t piece = 512;
    RootFinder finder;
    try {
        for (std::size_t start = 0; start < bytes.size() && finder.root.empty(); start += piece)
            finder.feed(bytes.substr(start, piece), false);
    } catch (const StageError&) {
        // What is wrong with a sitemap is reported when it is read.
        if (finder.root.empty())
            return bytes.find("<urlset") != std::string_view::npos ||
                   bytes.find("<sitemapindex") != std::string_view::npos;
    }
    return finder.root == "urlset" || finder.root == "sitemapindex";
}

std::unique_ptr<Container> open_sitemap(ByteStream& input, const std::optional<Charset>& charset) {
    return std::make_unique<Sitemap>(input, charset);
}

}  // namespace weirline::stages
