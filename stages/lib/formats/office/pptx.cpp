#include "lib/formats/office/pptx.hpp"

#include "lib/formats/office/chart.hpp"
#include "lib/formats/office/number_formats.hpp"
#include "lib/formats/office/office_math.hpp"
#include "lib/formats/office/run_line.hpp"

#include <weirline/suggest.hpp>
#include <weirline/text.hpp>

namespace weirline::stages {
namespace {

struct SlideContext {
    const OfficeOptions& options;
    const OfficePackage& package;
    SizeLimit size;
    NumberFormats numbers{"en"};
    std::map<std::string, std::string> drawings{};  // The text of diagrams and charts, by their parts' names.
};

// `scheme` is a name such as "romanLcParenR".
std::string slide_number_label(int number, std::string_view scheme, NumberFormats& formats) {
    const std::string digits = formats.write(number, scheme.starts_with("alphaLc")   ? "lowerLetter"
                                                     : scheme.starts_with("alphaUc") ? "upperLetter"
                                                     : scheme.starts_with("romanLc") ? "lowerRoman"
                                                     : scheme.starts_with("romanUc") ? "upperRoman"
                                                                                     : "decimal");
    if (scheme.ends_with("ParenBoth")) return "(" + digits + ")";
    return digits + (scheme.ends_with("ParenR") ? ")" : scheme.ends_with("Plain") ? "" : ".");
}

// Reads a slide, its notes or a diagram. All three keep their text in DrawingML.
class SlideReader final : public XmlReader {
public:
    SlideReader(SlideContext& context, std::string name) : context_(context), name_(std::move(name)) {}

    const std::string& title() const { return heading_.first_heading(); }
    std::string finish() && {
        BlockWriter whole(false, context_.size);
        whole.insert(std::move(heading_).finish());
        whole.insert(std::move(body_).finish());
        return std::move(whole).finish();
    }

private:
    void on_start(const XmlElement& element) override {
        const std::string_view name = element.name;
        if (skipped_from_ > 0) return;
        in_text_ = name == "t";
        if (OfficeMath::owns(element)) {
            if (!math_ && name == "oMath") math_.emplace();
            if (math_) math_->start(element);
        } else if (name == "Fallback" || name == "lstStyle" || name == "extLst") {
            skipped_from_ = depth();
        } else if (name == "notes") {
            is_notes_ = true;
        } else if (name == "sp" || name == "graphicFrame" || name == "cxnSp") {
            placeholder_ = "none";
            counts_ = {};
        } else if (name == "ph") {
            placeholder_ = element.attribute("type").value_or("body");
        } else if (name == "relIds" || name == "chart") {
            body_.insert(context_.drawings[context_.package.target_of(
                name_, element.prefixed_attribute(name == "chart" ? "id" : "dm"))]);
        } else if (name == "oleObj") {
            context_.options.notes.count("charts and embedded objects left out", 1);
        } else if (name == "tbl") {
            body_.begin_table();
        } else if (name == "tr") {
            body_.begin_row();
        } else if (name == "tc") {
            body_.begin_cell();
        } else {
            start_in_paragraph(element);
        }
    }

    void start_in_paragraph(const XmlElement& element) {
        const std::string_view name = element.name;
        if (name == "p") {
            line_ = {};
            label_ = {.text = "",
                      .is_bullet = !is_notes_ && (placeholder_ == "body" || placeholder_ == "obj")};
            scheme_.clear();
        } else if (name == "pPr") {
            label_.level = std::clamp(integer_in(element.attribute("lvl").value_or("")), 0, list_levels - 1);
        } else if (name == "buNone" || name == "buChar" || name == "buBlip") {
            label_.is_bullet = name != "buNone";
        } else if (name == "buAutoNum") {
            scheme_ = element.attribute("type").value_or("arabicPeriod");
            first_number_ = std::clamp(integer_in(element.attribute("startAt").value_or("1")), 0, 32767);
        } else if (name == "r" || name == "fld") {
            run_ = {};
        } else if (name == "rPr") {
            const int height = integer_in(element.attribute("baseline").value_or(""));
            run_.shift = height > 0 ? Shift::raised : height < 0 ? Shift::lowered : Shift::none;
            run_.struck = element.attribute("strike").value_or("noStrike") != "noStrike";
        } else if (name == "br") {
            line_.add("\n", {});
        }
    }

    void on_text(std::string_view text) override {
        if (!in_text_ || skipped_from_ > 0) return;
        context_.size.add(text.size());
        math_ ? math_->add_text(text) : line_.add(text, run_);
    }

    void on_end(const XmlElement& element) override {
        in_text_ = false;
        if (skipped_from_ > 0) {
            if (depth() == skipped_from_) skipped_from_ = 0;
        } else if (math_ && OfficeMath::owns(element)) {
            if (const std::optional<std::string> formula = math_->end()) {
                line_.add_formula(*formula);
                math_.reset();
            }
        } else if (element.name == "tbl") {
            body_.end_table();
        } else if (element.name == "p") {
            end_paragraph(std::exchange(line_, {}).finish());
        }
    }

    void end_paragraph(const std::string& text) {
        const bool is_furniture = placeholder_ == "sldNum" || placeholder_ == "dt" || placeholder_ == "ftr" ||
                                  placeholder_ == "hdr";
        if (is_furniture || trim(text).empty()) return;
        if (placeholder_ == "title" || placeholder_ == "ctrTitle") return heading_.heading(0, {}, text);
        std::fill(counts_.begin() + label_.level + (scheme_.empty() ? 0 : 1), counts_.end(), 0);
        if (!scheme_.empty())
            label_.text =
                slide_number_label(first_number_ + counts_.at(label_.level)++, scheme_, context_.numbers);
        label_.is_bullet || !scheme_.empty() ? body_.item(label_, text) : body_.paragraph(text);
    }

    SlideContext& context_;
    const std::string name_;
    // The title comes first, wherever its shape is.
    BlockWriter heading_{context_.options.markdown, context_.size};
    BlockWriter body_{context_.options.markdown, context_.size};
    std::size_t skipped_from_ = 0;
    bool is_notes_ = false;
    std::string placeholder_;
    std::array<int, list_levels> counts_{};

    RunLine line_;
    ListLabel label_;
    std::string scheme_;
    int first_number_ = 1;
    RunProperties run_;
    bool in_text_ = false;
    std::optional<OfficeMath> math_;
};

}  // namespace

OfficeText pptx_text(const std::shared_ptr<const Body>& file, const OfficeOptions& options) {
    SizeLimit tables = limit_for_tables();
    const OfficePackage package(
        file, {"officeDocument", "core-properties", "slide", "notesSlide", "diagramData", "chart"}, tables,
        options.limit, options.notes);
    const std::string main = package.related("", "officeDocument", "ppt/presentation.xml");
    std::vector<std::string> slides;
    for_each_element(*package.open(main), [&](const XmlElement& element) {
        if (element.name == "document" || element.name == "workbook")
            throw StageError("corrupt", "it is not a presentation");
        // A section lists its slides again, without relationships.
        if (const std::string_view id = element.prefixed_attribute("id");
            element.name == "sldId" && !id.empty())
            tables.add_entry(slides.emplace_back(package.target_of(main, id)).size());
    });

    std::set<std::string> wanted;
    std::set<std::string> diagrams;
    std::set<std::string> charts;
    for (const std::string& slide : slides) {
        if (!package.has(slide))
            throw StageError("corrupt", "the presentation lacks its slide " + in_quotes(repair_utf8(slide)));
        if (!wanted.insert(slide).second) continue;
        for (const auto& [id, relationship] : package.relationships_of(slide)) {
            if (relationship.type == "notesSlide") wanted.insert(relationship.target);
            if (relationship.type == "chart") charts.insert(relationship.target);
            if (relationship.type == "diagramData") diagrams.insert(relationship.target);
        }
    }
    OfficeText result;
    package.read({package.related("", "core-properties", "docprops/core.xml")},
                 [&](const std::string&, ByteStream& xml) { result.title = title_in(xml, tables); });
    SlideContext context{options, package, options.text_limit()};
    package.read(charts, [&](const std::string& name, ByteStream& xml) {
        context.size.add((context.drawings[name] = chart_text(xml, options)).size());
    });
    std::map<std::string, std::string> texts;
    for (auto [names, into] : {std::pair(&diagrams, &context.drawings), std::pair(&wanted, &texts)}) {
        package.read(*names, [&, into = into](const std::string& name, ByteStream& xml) {
            SlideReader reader(context, name);
            reader.read_all(xml);
            if (result.title.empty() && name == slides.front()) result.title = reader.title();
            (*into)[name] = std::move(reader).finish();
        });
    }
    SizeLimit size = options.text_limit();
    for (const std::string& slide : slides) {
        BlockWriter writer(false, size);
        writer.insert(texts[slide]);
        writer.insert(texts[package.related(slide, "notesSlide", "")]);
        result.slides.push_back(std::move(writer).finish());
    }
    return result;
}

}  // namespace weirline::stages
