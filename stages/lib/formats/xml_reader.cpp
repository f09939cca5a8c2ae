#include "lib/formats/xml_reader.hpp"

#include "lib/text/charset.hpp"

#include <weirline/error.hpp>
#include <weirline/text.hpp>

#include <fmt/format.h>

namespace weirline::stages {
namespace {

constexpr char space_separator = '\n';
constexpr std::size_t deepest = 512;
// Expat keeps a tag whole, and scans it again with each block.
constexpr Bytes longest_tag = mebibytes(8);

XmlElement element_named(std::string_view name, const char** attributes = nullptr) {
    const std::size_t start = name.rfind(space_separator) + 1;
    return {name.substr(0, start), name.substr(start), attributes};
}

class ElementReader final : public XmlReader {
public:
    explicit ElementReader(std::function<void(const XmlElement&)> take) : take_(std::move(take)) {}

private:
    void on_start(const XmlElement& element) override { take_(element); }

    std::function<void(const XmlElement&)> take_;
};

}  // namespace

void for_each_element(ByteStream& xml, std::function<void(const XmlElement&)> take) {
    ElementReader(std::move(take)).read_all(xml);
}

std::string_view XmlElement::prefixed_attribute(std::string_view wanted) const {
    for (const char** pair = attributes; pair != nullptr && *pair != nullptr; pair += 2) {
        if (const XmlElement one = element_named(pair[0]); one.name == wanted && !one.space.empty())
            return pair[1];
    }
    return "";
}

std::optional<std::string_view> XmlElement::attribute(std::string_view wanted) const {
    for (const char** pair = attributes; pair != nullptr && *pair != nullptr; pair += 2) {
        if (element_named(pair[0]).name == wanted) return pair[1];
    }
    return std::nullopt;
}

template <class Handler>
void XmlReader::handle(void* context, Handler handler) noexcept {
    auto& self = *static_cast<XmlReader*>(context);
    self.fed_since_event_ = 0;
    try {
        if (!self.thrown_) handler(self);
    } catch (...) {
        self.thrown_ = std::current_exception();
        XML_StopParser(self.parser_.get(), XML_FALSE);
    }
}

XmlReader::XmlReader(const char* encoding) : parser_(XML_ParserCreateNS(encoding, space_separator)) {
    if (!parser_) throw std::bad_alloc();
    XML_SetUserData(parser_.get(), this);
    XML_SetStartElementHandler(parser_.get(), [](void* context, const char* name, const char** attributes) {
        handle(context, [&](XmlReader& self) {
            if (++self.depth_ > deepest)
                throw StageError("too_deep", fmt::format("the XML is nested more than {} deep", deepest));
            self.on_start(element_named(name, attributes));
        });
    });
    XML_SetEndElementHandler(parser_.get(), [](void* context, const char* name) {
        handle(context, [&](XmlReader& self) {
            self.on_end(element_named(name));
            --self.depth_;
        });
    });
    XML_SetCharacterDataHandler(parser_.get(), [](void* context, const char* text, int size) {
        handle(context, [&](XmlReader& self) { self.on_text({text, static_cast<std::size_t>(size)}); });
    });
    XML_SetEntityDeclHandler(parser_.get(), [](void* context, auto... /*declaration*/) {
        handle(context, [](XmlReader&) { throw StageError("xml", "XML that defines entities is not read"); });
    });
}

void XmlReader::feed(std::string_view bytes, bool last) {
    if (!begun_) {
        // Site generators often leave white space before the declaration, which XML forbids.
        if (bytes.starts_with(utf8_bom)) bytes.remove_prefix(utf8_bom.size());
        while (!bytes.empty() && is_ascii_space(bytes.front())) bytes.remove_prefix(1);
        begun_ = !bytes.empty();
    }
    if (fed_since_event_ > longest_tag.count)
        throw StageError("too_large", "an XML tag is longer than " + to_string(longest_tag));
    fed_since_event_ += bytes.size();
    if (XML_Parse(parser_.get(), bytes.data(), static_cast<int>(bytes.size()), int(last)) == XML_STATUS_OK)
        return;
    if (thrown_) std::rethrow_exception(thrown_);
    const XML_Error code = XML_GetErrorCode(parser_.get());
    throw StageError("xml",
                     fmt::format("the XML is cut short or not valid, on line {}: {}{}",
                                 XML_GetCurrentLineNumber(parser_.get()), XML_ErrorString(code),
                                 code == XML_ERROR_INVALID_TOKEN
                                     ? "; look for an & that is not written &amp;, or a wrong character set"
                                     : ""));
}

void XmlReader::read_all(ByteStream& stream) {
    for (std::string block; stream.read(block); block.clear()) feed(block, false);
    feed("", true);
}

}  // namespace weirline::stages
