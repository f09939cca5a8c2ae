#include "lib/formats/office/docx_styles.hpp"

#include <weirline/text.hpp>

#include <algorithm>
#include <array>

namespace weirline::stages {
namespace {

constexpr std::size_t longest_style_chain = 32;
constexpr std::size_t longest_language_tag = 35;

template <class T>
void fill(std::optional<T>& own, const std::optional<T>& base) {
    if (!own) own = base;
}

// Strict files may give a length in points, in place of a number of its own units.
int length_in(std::string_view value, int units_in_point) {
    constexpr int longest = 100'000;
    return std::clamp(integer_in(value), -longest, longest) * (value.ends_with("pt") ? units_in_point : 1);
}

// A character style that turns such a property on turns it off again in a paragraph style that has it.
void fill_toggle(std::optional<bool>& own, std::optional<bool> of_run_style,
                 std::optional<bool> of_paragraph) {
    if (!own && (of_run_style || of_paragraph))
        own = of_run_style.value_or(false) != of_paragraph.value_or(false);
}

// A style's id is translated, and a built-in style's name is not.
void read_name(const std::string& name, ParagraphProperties& paragraph) {
    constexpr std::string_view heading = "heading ";
    constexpr auto code_names = std::to_array<std::string_view>(
        {"code", "source code", "code block", "html preformatted", "preformatted text", "macro"});
    if (name == "title") paragraph.outline = 0;
    if (name.starts_with(heading) && integer_in(name.substr(heading.size())) > 0)
        paragraph.outline = integer_in(name.substr(heading.size())) - 1;
    if (std::ranges::find(code_names, name) != code_names.end()) paragraph.is_code = true;
}

}  // namespace

void RunProperties::read(const XmlElement& element) {
    const std::string_view name = element.name;
    if (name == "rFonts") {
        const std::optional<std::string_view> ascii = element.attribute("ascii");
        const std::optional<std::string_view> named = ascii ? ascii : element.attribute("hAnsi");
        if (named) font = font_named(*named);
        if (element.attribute("asciiTheme")) font = Font::ordinary;
    } else if (name == "vertAlign") {
        const std::string_view value = value_of(element);
        shift = value == "superscript" ? Shift::raised : value == "subscript" ? Shift::lowered : Shift::none;
    } else if (name == "position" || name == "sz") {
        (name == "sz" ? size : position) = length_in(value_of(element), 2);
    } else if (name == "vanish") {
        hidden = is_on(value_of(element));
    } else if (name == "strike" || name == "dstrike") {
        (name == "strike" ? struck : struck_twice) = is_on(value_of(element));
    }
}

void RunProperties::inherit(const RunProperties& base) {
    fill(font, base.font);
    fill(shift, base.shift);
    fill(position, base.position);
    fill(size, base.size);
    fill(hidden, base.hidden);
    fill(struck, base.struck);
    fill(struck_twice, base.struck_twice);
}

void ParagraphProperties::read(const XmlElement& element) {
    const std::string_view name = element.name;
    if (name == "outlineLvl") outline = std::clamp(integer_in(value_of(element)), 0, list_levels);
    if (name == "numId") list = integer_in(value_of(element));
    if (name == "ilvl") list_level = std::clamp(integer_in(value_of(element)), 0, list_levels - 1);
    if (name == "framePr") is_drop_cap = element.attribute("dropCap").value_or("none") != "none";
    if (name != "ind") return;
    for (const char* side : {"left", "start"}) {
        if (const auto length = element.attribute(side)) indent = length_in(*length, 20);
    }
}

void ParagraphProperties::inherit(const ParagraphProperties& base) {
    fill(outline, base.outline);
    fill(list, base.list);
    fill(list_level, base.list_level);
    fill(indent, base.indent);
    fill(is_drop_cap, base.is_drop_cap);
    fill(is_code, base.is_code);
}

class DocxStyles::Reader final : public XmlReader {
public:
    Reader(DocxStyles& found, SizeLimit& tables) : found_(found), tables_(tables) {}

    std::string default_id;

private:
    void on_start(const XmlElement& element) override {
        const std::string_view name = element.name;
        if (ignored_from_ == 0 && (name.ends_with("Change") || name == "tblStylePr")) ignored_from_ = depth();
        if (ignored_from_ != 0) return;
        if (depth() == 2) {
            in_defaults_ = name == "docDefaults";
            style_ = name == "style" ? &add_style(element) : nullptr;
        } else if (in_defaults_) {
            found_.default_run_.read(element);
            if (name == "lang" && !value_of(element).empty())
                found_.language_ = value_of(element).substr(0, longest_language_tag);
        } else if (style_ != nullptr) {
            if (name == "name") read_name(ascii_lower(value_of(element)), style_->paragraph);
            if (name == "basedOn") tables_.add((style_->based_on = value_of(element)).size());
            style_->paragraph.read(element);
            style_->run.read(element);
        }
    }

    void on_end(const XmlElement& /*element*/) override {
        if (depth() == ignored_from_) ignored_from_ = 0;
    }

    DocxStyle& add_style(const XmlElement& element) {
        const std::string id(element.attribute("styleId").value_or(""));
        tables_.add_entry(sizeof(DocxStyle) + 2 * id.size());
        if (element.attribute("type") == "paragraph" && is_on(element.attribute("default").value_or("0")))
            default_id = id;
        DocxStyle& style = found_.styles_[id];
        style.id = id;
        return style;
    }

    DocxStyles& found_;
    SizeLimit& tables_;
    DocxStyle* style_ = nullptr;
    bool in_defaults_ = false;
    std::size_t ignored_from_ = 0;
};

DocxStyles::DocxStyles() {
    // Word knows its own headings, also where the file does not define them.
    for (int level = 0; level < list_levels; ++level) {
        const std::string id = "Heading" + std::to_string(level + 1);
        styles_[id].id = id;
        styles_[id].paragraph.outline = level;
    }
}

void DocxStyles::read(ByteStream& xml, SizeLimit& tables) {
    Reader reader(*this, tables);
    reader.read_all(xml);
    for (auto& [id, style] : styles_) {
        const DocxStyle* base = find(style.based_on);
        for (std::size_t step = 0; step < longest_style_chain && base != nullptr; ++step) {
            style.paragraph.inherit(base->paragraph);
            style.run.inherit(base->run);
            base = find(base->based_on);
        }
    }
    if (const DocxStyle* style = find(reader.default_id)) default_paragraph_ = *style;
}

const DocxStyle* DocxStyles::find(std::string_view id) const {
    const auto found = id.empty() ? styles_.end() : styles_.find(id);
    return found == styles_.end() ? nullptr : &found->second;
}

const DocxStyle& DocxStyles::paragraph_style(std::string_view id) const {
    const DocxStyle* style = find(id);
    return style == nullptr ? default_paragraph_ : *style;
}

RunProperties DocxStyles::complete(RunProperties run, const DocxStyle* run_style,
                                   const DocxStyle& paragraph_style) const {
    if (run_style != nullptr) {
        fill_toggle(run.hidden, run_style->run.hidden, paragraph_style.run.hidden);
        fill_toggle(run.struck, run_style->run.struck, paragraph_style.run.struck);
        run.inherit(run_style->run);
    }
    run.inherit(paragraph_style.run);
    run.inherit(default_run_);
    return run;
}

}  // namespace weirline::stages
