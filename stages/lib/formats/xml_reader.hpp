#pragma once

#include "lib/common/byte_stream.hpp"
#include "lib/common/handle.hpp"

#include <expat.h>

#include <exception>
#include <optional>
#include <string_view>

namespace weirline::stages {

struct XmlElement {
    // By its name without a prefix.
    std::optional<std::string_view> attribute(std::string_view wanted) const;
    // One that has a prefix, where another has the same name without.
    std::string_view prefixed_attribute(std::string_view wanted) const;

    std::string_view space;
    std::string_view name;
    const char** attributes = nullptr;
};

// Streams XML to the class that derives from it. No entity is defined or loaded.
class XmlReader {
public:
    // An `encoding` overrides the declared one.
    explicit XmlReader(const char* encoding = nullptr);
    XmlReader(const XmlReader&) = delete;
    virtual ~XmlReader() = default;

    // These throw StageError, or what a handler threw.
    void feed(std::string_view bytes, bool last);
    void read_all(ByteStream& stream);

protected:
    // The root's is 1, from its start to its end.
    std::size_t depth() const { return depth_; }

private:
    virtual void on_start(const XmlElement& element) = 0;
    virtual void on_end(const XmlElement& /*element*/) {}
    virtual void on_text(std::string_view /*text*/) {}

    template <class Handler>
    static void handle(void* context, Handler handler) noexcept;

    Handle<XML_ParserStruct, XML_ParserFree> parser_;
    std::exception_ptr thrown_;
    std::size_t depth_ = 0;
    std::size_t fed_since_event_ = 0;
    bool begun_ = false;
};

// For XML that says all in its attributes.
void for_each_element(ByteStream& xml, std::function<void(const XmlElement&)> take);

}  // namespace weirline::stages
