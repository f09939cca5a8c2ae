#include "decode/docx_styles.hpp"

#include "decode/xml_reader.hpp"

#include <weirline/text.hpp>

#include <algorithm>
#include <charconv>

namespace weirline::stages {
namespace {

constexpr std::size_t longest_style_chain = 16;

std::size_t number_in(std::string_view digits) {
    std::size_t number = 0;
    std::from_chars(digits.begin(), digits.end(), number);
    return number;
}

class StyleReader final : public XmlReader {
public:
    explicit StyleReader(DocxStyles& found) : found_(found) {}

private:
    void on_start(const XmlElement& element) override {
        const std::string_view value = element.attribute("val").value_or("");
        if (depth() == 2) {
            style_ = element.name == "style"
                         ? &found_.styles[std::string(element.attribute("styleId").value_or(""))]
                         : nullptr;
            scheme_ = element.attribute("abstractNumId").value_or("");
            list_ = element.attribute("numId").value_or("");
        } else if (style_ != nullptr) {
            read_style(element, value);
        } else if (element.name == "abstractNumId") {
            found_.list_schemes[list_] = value;
        } else if (element.name == "lvl") {
            level_ = number_in(element.attribute("ilvl").value_or(""));
            start_ = 1;
        } else if (element.name == "start") {
            start_ = number_in(value);
        } else if (element.name == "numFmt" && value != "bullet" && value != "none" && !scheme_.empty()) {
            found_.numbered_levels[{scheme_, level_}] = start_;
        }
    }

    // A style's id is translated, and a built-in style's name is not.
    void read_style(const XmlElement& element, std::string_view value) {
        constexpr std::string_view heading = "heading ";
        const std::string name = element.name == "name" ? ascii_lower(value) : "";
        if (name == "title") style_->outline = 0;
        if (name.starts_with(heading) && number_in(name.substr(heading.size())) > 0)
            style_->outline = number_in(name.substr(heading.size())) - 1;
        if (element.name == "basedOn") style_->style = value;
        style_->read(element);
    }

    DocxStyles& found_;
    ParagraphRole* style_ = nullptr;
    std::string scheme_;
    std::string list_;
    std::size_t level_ = 0;
    std::size_t start_ = 1;
};

}  // namespace

void ParagraphRole::read(const XmlElement& element) {
    const auto value = [&] { return element.attribute("val").value_or(""); };
    if (element.name == "pStyle") style = value();
    if (element.name == "outlineLvl") outline = number_in(value());
    if (element.name == "numId") list = value();
    if (element.name == "ilvl") list_level = std::min(number_in(value()), levels - 1);
}

void DocxStyles::read(ByteStream& xml) { StyleReader(*this).read_all(xml); }

ParagraphRole DocxStyles::complete(ParagraphRole role) const {
    for (std::size_t step = 0; step < longest_style_chain && !role.style.empty(); ++step) {
        const auto found = styles.find(role.style);
        if (found == styles.end()) {
            // Word knows its own headings, also where the file does not define them.
            if (!role.outline && role.style.size() == 8 && role.style.starts_with("Heading"))
                role.outline = number_in(role.style.substr(7)) - 1;
            break;
        }
        const ParagraphRole& base = found->second;
        if (!role.outline) role.outline = base.outline;
        if (!role.list) {
            role.list = base.list;
            role.list_level = std::max(role.list_level, base.list_level);
        }
        role.style = base.style;
    }
    return role;
}

std::optional<std::size_t> DocxStyles::first_number(const std::string& list, std::size_t level) const {
    const auto scheme = list_schemes.find(list);
    if (scheme == list_schemes.end()) return std::nullopt;
    const auto found = numbered_levels.find({scheme->second, level});
    return found == numbered_levels.end() ? std::nullopt : std::optional(found->second);
}

}  // namespace weirline::stages
