#pragma once

#include "support/handle.hpp"

#include <magic.h>

#include <optional>
#include <string>
#include <string_view>

namespace weirline::stages {

// What decides how a media type is decoded.
enum class Media {
    unknown,
    text,
    markdown,
    html,
    json,
    xml,
    pdf,
    docx,
    csv,
    json_lines,
    sitemap,
    packed,
    zip,
    tar,
    warc,
    mbox,
    mail
};

// `type` is in lower case and has no parameters.
Media media_of(std::string_view type);

// "text/html" from "Text/HTML; charset=utf-8".
std::string essence_of(std::string_view content_type);
// "utf-8" from the same. Empty if there is none.
std::string charset_label_of(std::string_view content_type);
// The value of any parameter, in lower case.
std::string parameter_of(std::string_view content_type, std::string_view key);
// Empty for an extension that says nothing.
std::string_view type_for_extension(std::string_view extension);

// Asks libmagic, whose database is loaded on first use. For one thread at a time.
class TypeSniffer {
public:
    std::string type_of(std::string_view bytes);

private:
    Handle<magic_set, magic_close> magic_;
};

}  // namespace weirline::stages
