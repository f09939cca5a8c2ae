#include "lib/formats/office/odf.hpp"

#include "lib/formats/office/odf_styles.hpp"
#include "lib/formats/office/run_line.hpp"

#include <weirline/text.hpp>

#include <algorithm>
#include <deque>

namespace weirline::stages {
namespace {

class OdfReader final : public XmlReader {
public:
    OdfReader(const OfficeOptions& options, OdfStyles& styles,
              const std::map<std::string, std::string>& objects)
        : options_(options), styles_(styles), objects_(objects) {}

    OfficeText finish() && {
        note_heading(*body_);
        if (result_.slides.empty()) {
            body_->insert(std::move(notes_).finish());
            result_.text = std::move(*body_).finish();
        }
        return std::move(result_);
    }

private:
    // A paragraph may hold a frame or a note, with paragraphs of its own.
    struct Paragraph {
        RunLine line{};
        std::optional<int> heading{};
        std::optional<ListLabel> label{};
        std::vector<RunProperties> runs{};
        bool follows_space = true;
    };
    struct List {
        std::string style;
        OdfStyles::Counts* counts;
    };

    BlockWriter& writer() { return note_depth_ > 0 ? notes_ : title_depth_ > 0 ? *heading_ : *body_; }
    void note_heading(const BlockWriter& writer) {
        if (result_.title.empty()) result_.title = writer.first_heading();
    }

    static bool is_unshown(const XmlElement& element) {
        static const std::set<std::string_view> names{"annotation", "tracked-changes", "desc",   "title",
                                                      "forms",      "binary-data",     "number", "ruby-text"};
        const std::string_view role = element.name == "frame" ? element.attribute("class").value_or("") : "";
        if (element.name == "title" && element.space.find(":text:") != std::string_view::npos) return false;
        return names.contains(element.name) || element.name.ends_with("-source") || role == "page-number" ||
               role == "date-time" || role == "footer" || role == "header" ||
               (element.name == "section" && element.attribute("display") == "none");
    }

    void on_start(const XmlElement& element) override {
        const std::string_view name = element.name;
        if (skipped_from_ > 0) return;
        if (math_depth_ == 0 && name == "math") math_depth_ = depth();
        if (math_depth_ > 0) return add_mathml("<" + std::string(name) + ">");
        if (name == "body") in_body_ = true;
        if (!in_body_) return styles_.read(element);
        if (is_unshown(element)) {
            skipped_from_ = depth();
        } else if (name == "p" || name == "h") {
            begin_paragraph(element);
        } else if (name == "list") {
            begin_list(element);
        } else if (name == "list-item" && !lists_.empty()) {
            const int level = std::min(static_cast<int>(lists_.size()), list_levels) - 1;
            const auto start = element.attribute("start-value");
            label_ = styles_.next_label(lists_.back().style, level,
                                        start ? std::optional(integer_in(*start)) : std::nullopt,
                                        *lists_.back().counts);
        } else if (name == "table") {
            writer().begin_table();
        } else if (name == "table-row") {
            writer().begin_row();
        } else if (name == "table-cell" || name == "covered-table-cell") {
            writer().begin_cell();
            writer().skip_columns(
                std::max(integer_in(element.attribute("number-columns-repeated").value_or("1")), 1) - 1);
        } else if (name == "frame" && element.attribute("class") == "title" && title_depth_ == 0) {
            title_depth_ = depth();
        } else if (name == "note-body" && note_depth_ == 0) {
            note_depth_ = depth();
            label_ = ListLabel{std::exchange(citation_, {})};
        } else if (name == "object") {
            add_object(element);
        } else if (!open_.empty()) {
            start_inline(element, open_.back());
        }
    }

    void begin_paragraph(const XmlElement& element) {
        Paragraph& paragraph = open_.emplace_back();
        paragraph.label = std::exchange(label_, std::nullopt);
        paragraph.runs.push_back(styles_.run_of(element.attribute("style-name").value_or("")));
        if (title_depth_ > 0) paragraph.heading = 0;
        if (element.name != "h") return;
        paragraph.heading =
            std::clamp(integer_in(element.attribute("outline-level").value_or("1")), 1, list_levels) - 1;
        if (!paragraph.label && element.attribute("is-list-header") != "true")
            paragraph.label =
                styles_.next_label(OdfStyles::outline, *paragraph.heading, std::nullopt, outline_counts_);
    }

    void begin_list(const XmlElement& element) {
        std::string style(element.attribute("style-name")
                              .value_or(lists_.empty() ? std::string_view() : lists_.back().style));
        size_.add(style.size());
        if (!lists_.empty()) return lists_.push_back({std::move(style), lists_.back().counts});
        const auto continued = element.attribute("continue-list");
        OdfStyles::Counts* counts = continued ? counts_by_id_[std::string(*continued)]
                                    : element.attribute("continue-numbering") == "true"
                                        ? counts_by_style_[style]
                                        : nullptr;
        size_.add_entry(sizeof(OdfStyles::Counts));
        if (counts == nullptr) counts = &counts_.emplace_back();
        counts_by_style_[style] = counts_by_id_[std::string(element.attribute("id").value_or(""))] = counts;
        lists_.push_back({std::move(style), counts});
    }

    void add_object(const XmlElement& element) {
        const auto part = element.attribute("href");
        if (!part) return;  // It follows in place.
        const auto text = objects_.find(part_name(std::string(*part) + "/content.xml"));
        if (text == objects_.end()) return options_.notes.count("charts and embedded objects left out", 1);
        add_formula(text->second);
    }

    // It is written out again without prefixes, which is how the reader of HTML takes it.
    void add_mathml(const std::string& markup) {
        size_.add(markup.size());
        mathml_ += markup;
    }

    void add_formula(const std::string& formula) {
        size_.add(formula.size());
        if (open_.empty()) return writer().paragraph(formula);
        open_.back().line.add_formula(formula);
        open_.back().follows_space = false;
    }

    void start_inline(const XmlElement& element, Paragraph& paragraph) {
        const std::string_view name = element.name;
        if (name == "span") {
            RunProperties run = styles_.run_of(element.attribute("style-name").value_or(""));
            run.inherit(paragraph.runs.back());
            paragraph.runs.push_back(run);
        } else if (name == "s" || name == "tab" || name == "line-break") {
            const auto count =
                static_cast<std::size_t>(std::max(integer_in(element.attribute("c").value_or("1")), 1));
            size_.add(count);
            paragraph.line.add(std::string(count, name == "s" ? ' ' : name == "tab" ? '\t' : '\n'), {});
            paragraph.follows_space = false;
        }
        in_citation_ = name == "note-citation";
    }

    // As in HTML, a run of white space is one space.
    void on_text(std::string_view text) override {
        if (math_depth_ > 0) {
            for (const char letter : text)
                add_mathml(letter == '<' ? "&lt;" : letter == '&' ? "&amp;" : std::string(1, letter));
            return;
        }
        if (skipped_from_ > 0 || open_.empty() || open_.back().runs.back().hidden == true) return;
        size_.add(text.size());
        if (in_citation_) return void(citation_ += text);
        Paragraph& paragraph = open_.back();
        std::string shown;
        for (const char letter : text) {
            const bool is_space = is_ascii_space(letter);
            if (!std::exchange(paragraph.follows_space, is_space) || !is_space)
                shown += is_space ? ' ' : letter;
        }
        paragraph.line.add(shown, paragraph.runs.back());
    }

    void on_end(const XmlElement& element) override {
        const std::string_view name = element.name;
        if (math_depth_ > 0) {
            add_mathml("</" + std::string(name) + ">");
            if (depth() > math_depth_) return;
            math_depth_ = 0;
            return add_formula(page_text_of(std::exchange(mathml_, {}), options_).text);
        }
        if (skipped_from_ > 0 || !in_body_) {
            if (depth() == skipped_from_) skipped_from_ = 0;
            return;
        }
        if (depth() == title_depth_) title_depth_ = 0;
        if (depth() == note_depth_) note_depth_ = 0;
        if (name == "p" || name == "h") end_paragraph();
        if (name == "list") lists_.pop_back();
        if (name == "list-item" || name == "note-body") label_.reset();
        if (name == "table") writer().end_table();
        if (name == "span" && !open_.empty() && open_.back().runs.size() > 1) open_.back().runs.pop_back();
        if (name == "note-citation" && std::exchange(in_citation_, false) && !open_.empty()) {
            open_.back().line.add_note_mark(citation_);
            open_.back().follows_space = false;
        }
        if (name == "page" && depth() == 4) end_slide();
    }

    void end_paragraph() {
        Paragraph paragraph = std::move(open_.back());
        open_.pop_back();
        const std::string text = std::move(paragraph.line).finish();
        if (paragraph.runs.front().font == Font::monospaced) return writer().code(text, 0);
        if (trim(text).empty()) return;
        if (paragraph.heading)
            return writer().heading(*paragraph.heading, paragraph.label.value_or(ListLabel()), text);
        paragraph.label ? writer().item(*paragraph.label, text) : writer().paragraph(text);
    }

    void end_slide() {
        if (result_.slides.empty()) note_heading(*heading_);
        BlockWriter slide(false, size_);
        for (std::optional<BlockWriter>* part : {&heading_, &body_}) {
            slide.insert(std::move(**part).finish());
            part->emplace(options_.markdown, size_);
        }
        size_.add(sizeof(std::string));
        result_.slides.push_back(std::move(slide).finish());
    }

    const OfficeOptions& options_;
    OdfStyles& styles_;
    const std::map<std::string, std::string>& objects_;
    SizeLimit size_ = options_.text_limit();
    std::optional<BlockWriter> heading_{std::in_place, options_.markdown, size_};  // A slide's.
    std::optional<BlockWriter> body_{std::in_place, options_.markdown, size_};
    BlockWriter notes_{options_.markdown, size_};
    OfficeText result_;

    bool in_body_ = false;
    // Each is the depth of an element that is open, or 0.
    std::size_t skipped_from_ = 0;
    std::size_t title_depth_ = 0;
    std::size_t note_depth_ = 0;
    std::size_t math_depth_ = 0;
    std::string mathml_;
    std::vector<Paragraph> open_;
    bool in_citation_ = false;
    std::string citation_;

    std::vector<List> lists_;
    std::optional<ListLabel> label_;  // For the next paragraph.
    std::deque<OdfStyles::Counts> counts_;
    std::map<std::string, OdfStyles::Counts*> counts_by_id_;
    std::map<std::string, OdfStyles::Counts*> counts_by_style_;
    OdfStyles::Counts outline_counts_{};
};

}  // namespace

OfficeText odf_text(const std::shared_ptr<const Body>& file, const OfficeOptions& options) {
    SizeLimit tables = limit_for_tables();
    const OfficePackage package(file, {}, tables, options.limit, options.notes);
    refuse_encrypted_odf(package);
    OdfStyles styles(tables);
    std::string title;
    std::map<std::string, std::string> objects;
    std::set<std::string> wanted{"styles.xml", "meta.xml"};
    for (const std::string& name : package.names()) {
        if (name.ends_with("/content.xml")) wanted.insert(name);
    }
    package.read(wanted, [&](const std::string& name, ByteStream& xml) {
        if (name == "styles.xml")
            return for_each_element(xml, [&](const XmlElement& element) { styles.read(element); });
        if (name == "meta.xml") return void(title = title_in(xml, tables));
        OdfStyles own(tables);
        OdfReader object(options, own, objects);
        object.read_all(xml);
        if (std::string text = std::move(object).finish().text; !text.empty())
            tables.add_entry((objects[name] = std::move(text)).size());
    });
    OdfReader reader(options, styles, objects);
    reader.read_all(*package.open("content.xml"));
    OfficeText text = std::move(reader).finish();
    if (!title.empty()) text.title = std::move(title);
    return text;
}

}  // namespace weirline::stages
