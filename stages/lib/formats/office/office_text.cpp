#include "lib/formats/office/office_text.hpp"

#include "lib/html/page.hpp"

#include <weirline/text.hpp>

namespace weirline::stages {
namespace {

class TitleReader final : public XmlReader {
public:
    explicit TitleReader(SizeLimit& size) : size_(size) {}

    std::string title;

private:
    void on_start(const XmlElement& element) override {
        in_title_ = element.name == "title" && title.empty();
    }
    void on_end(const XmlElement& /*element*/) override { in_title_ = false; }
    void on_text(std::string_view text) override {
        if (!in_title_) return;
        size_.add(text.size());
        title += text;
    }

    SizeLimit& size_;
    bool in_title_ = false;
};

}  // namespace

std::string title_in(ByteStream& xml, SizeLimit& size) {
    TitleReader reader(size);
    reader.read_all(xml);
    return std::string(trim(reader.title));
}

std::string load_part(ByteStream& bytes, Bytes max_size) {
    std::string loaded;
    SizeLimit size(max_size, "a part of the document is", "max_size");
    for (std::size_t before = 0; bytes.read(loaded); before = loaded.size()) size.add(loaded.size() - before);
    return loaded;
}

OfficeText page_text_of(std::string_view html, const OfficeOptions& options) {
    HtmlOptions wanted;
    wanted.markdown = options.markdown;
    std::optional<Charset> charset = Charset::marked(html);
    if (!charset) charset = Charset::declared_in_xml(html.substr(0, kibibytes(1).count));
    std::optional<Page> page =
        options.markdown ? std::nullopt : read_without_tree(html, charset, options.stop);
    const std::size_t limit = PageMemory::limit_for(options.max_size);
    if (!page) page = PageReader(wanted).read(html, charset, "", {limit, limit}, options.stop);
    if (page->replaced > 0) options.notes.count("invalid byte sequences replaced by U+FFFD", page->replaced);
    return {std::move(page->title), std::move(page->text)};
}

}  // namespace weirline::stages
