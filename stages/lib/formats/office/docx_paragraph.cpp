#include "lib/formats/office/docx_paragraph.hpp"

#include <weirline/text.hpp>

#include <utility>

namespace weirline::stages {

DocxParagraph::DocxParagraph(const DocxReading& reading, DocxFields& fields, RunLine line)
    : reading_(reading),
      fields_(fields),
      line_(std::move(line)),
      style_(&reading.styles.paragraph_style("")) {}

void DocxParagraph::start(const XmlElement& element, std::size_t depth, bool in_placeholder) {
    const std::string_view name = element.name;
    const auto enter = [&](Within within) {
        within_ = within;
        within_from_ = depth;
    };
    in_placeholder_ = in_placeholder;
    if (within_ == Within::paragraph_properties) return read_paragraph_property(element, depth);
    if (within_ == Within::form) return fields_.read_form(element);
    if (within_ == Within::run_properties) {
        if (name == "rStyle") run_style_ = reading_.styles.find(value_of(element));
        return run_.read(element);
    }
    if (within_ != Within::nothing) return;

    const bool is_math = OfficeMath::owns(element);
    if (is_math) start_math(element);
    if (name == "r") {
        run_ = {};
        run_style_ = nullptr;
    } else if (name == "t") {
        enter(Within::text);
    } else if (is_math) {
        return;
    } else if (name == "rPr") {
        enter(Within::run_properties);
        // Diagrams are in DrawingML, which has an attribute for this.
        const int baseline = integer_in(element.attribute("baseline").value_or(""));
        if (baseline != 0) run_.shift = baseline > 0 ? Shift::raised : Shift::lowered;
    } else if (name == "pPr" || name == "instrText" || name == "ffData") {
        enter(name == "pPr"      ? Within::paragraph_properties
              : name == "ffData" ? Within::form
                                 : Within::instruction);
    } else {
        start_run_content(element);
    }
}

void DocxParagraph::read_paragraph_property(const XmlElement& element, std::size_t depth) {
    if (element.name == "pStyle") style_ = &reading_.styles.paragraph_style(value_of(element));
    own_.read(element);
    if (depth > within_from_ + 1) mark_.read(element);
}

void DocxParagraph::start_math(const XmlElement& element) {
    if (!formula_ && element.name == "oMathPara") {
        follows_formula_ = false;
    } else if (formula_ || element.name == "oMath") {
        if (!formula_) formula_.emplace();
        formula_->start(element);
    }
}

void DocxParagraph::start_run_content(const XmlElement& element) {
    const std::string_view name = element.name;
    if (name == "tab" || name == "ptab") {
        show("\t");
    } else if (name == "br" || name == "cr") {
        show("\n");
    } else if (name == "noBreakHyphen") {
        show("-");
    } else if (name == "sym" || name == "symEx") {
        add_symbol(element);
    } else if (name == "footnoteReference" || name == "endnoteReference") {
        if (!is_shown()) return;
        const std::string& mark =
            reading_.marks.refer_to(name == "footnoteReference" ? NoteKind::footnote : NoteKind::endnote,
                                    integer_in(element.attribute("id").value_or("")),
                                    is_on(element.attribute("customMarkFollows").value_or("0")));
        reading_.size.add(mark.size());
        line_.add_note_mark(mark);
    } else if (name == "fldChar") {
        const std::string_view type = element.attribute("fldCharType").value_or("");
        if (type == "begin") fields_.begin();
        if (type == "end") end_field();
    } else if (name == "fldSimple") {
        fields_.begin();
        fields_.add_instruction(element.attribute("instr").value_or(""));
    } else if (name == "rt") {
        ruby_.emplace();
        in_ruby_text_ = true;
    } else {
        start_object(element);
    }
}

void DocxParagraph::start_object(const XmlElement& element) {
    if (element.name == "textpath") show(element.attribute("string").value_or(""));
    if ((element.name != "OLEObject" && element.name != "objectEmbed" && element.name != "chart") ||
        !is_shown())
        return;
    const std::string_view program =
        element.attribute("ProgID").value_or(element.attribute("progId").value_or(""));
    const bool is_formula =
        program.starts_with("Equation.") || program.find("Math") != std::string_view::npos;
    ++(is_formula ? reading_.losses.formulas : reading_.losses.objects);
    if (is_formula) show_formula("[formula]");
}

void DocxParagraph::add_symbol(const XmlElement& element) {
    if (!is_shown()) return;
    const std::optional<std::string_view> name = element.attribute("font");
    const Font font = name ? font_named(*name) : current_run().font.value_or(Font::ordinary);
    const std::string code =
        utf8_of(static_cast<char32_t>(integer_in(element.attribute("char").value_or(""), 16)));
    if (code == "\uFFFD") ++reading_.losses.symbols;
    show(shown_in_font(code, font, reading_.losses.symbols));
}

void DocxParagraph::add_text(std::string_view text) {
    if (within_ != Within::text && within_ != Within::instruction) return;
    const RunProperties run = current_run();
    if (run.hidden == true || in_placeholder_) return;
    const std::string shown = shown_in_font(text, run.font.value_or(Font::ordinary), reading_.losses.symbols);
    if (within_ == Within::instruction)
        return fields_.add_instruction(with_shift_marks(shown, run.shift.value_or(Shift::none)));
    if (!trim(shown).empty()) fields_.note_result();
    show(shown);
}

void DocxParagraph::show(std::string_view text) {
    const RunProperties run = current_run();
    if (text.empty() || run.hidden == true || in_placeholder_) return;
    reading_.size.add(text.size());
    if (in_ruby_text_) {
        *ruby_ += text;
    } else if (formula_) {
        const std::string strike = run.struck == true || run.struck_twice == true ? "~~" : "";
        formula_->add_text(strike + with_shift_marks(text, run.shift.value_or(Shift::none)) + strike);
    } else {
        follows_formula_ = false;
        line_.add(text, run);
    }
}

void DocxParagraph::show_formula(std::string_view formula) {
    if (in_placeholder_) return;
    reading_.size.add(formula.size());
    line_.add_formula(formula);
}

void DocxParagraph::end(const XmlElement& element, std::size_t depth) {
    if (within_ != Within::nothing && depth > within_from_) return;
    within_ = Within::nothing;
    if (OfficeMath::owns(element)) {
        const std::optional<std::string> formula = formula_ ? formula_->end() : std::nullopt;
        if (formula) formula_.reset();
        if (!formula || formula->empty()) return;
        if (std::exchange(follows_formula_, true)) line_.add("\n", {});
        show_formula(*formula);
    } else if (element.name == "rt") {
        in_ruby_text_ = false;
    } else if (element.name == "ruby" && ruby_ && !in_ruby_text_) {
        const std::string reading = *std::exchange(ruby_, std::nullopt);
        if (!trim(reading).empty()) show("(" + std::string(trim(reading)) + ")");
    } else if (element.name == "fldSimple") {
        end_field();
    }
}

void DocxParagraph::end_field() {
    const DocxFields::Shown shown = fields_.end(reading_.losses.symbols);
    if (is_shown()) shown.is_formula ? show_formula(shown.text) : show(shown.text);
}

void DocxParagraph::apply_deletion() {
    if (within_ == Within::paragraph_properties) is_mark_deleted_ = true;
    if (formula_) formula_->delete_structure();
}

ParagraphProperties DocxParagraph::properties() const {
    ParagraphProperties all = own_;
    all.inherit(style_->paragraph);
    return all;
}

RunProperties DocxParagraph::current_run() const {
    RunProperties run = reading_.styles.complete(run_, run_style_, *style_);
    // A drop cap is lowered only to fit it into its paragraph.
    const bool is_drop_cap = own_.is_drop_cap.value_or(style_->paragraph.is_drop_cap.value_or(false));
    if (run.position) run.position = is_drop_cap ? 0 : *run.position - style_->run.position.value_or(0);
    return run;
}

bool DocxParagraph::joins_next() const {
    const ParagraphProperties all = properties();
    // A heading or an item stays one, also where its hidden mark puts it on the line of the next paragraph.
    const bool is_plain = all.outline.value_or(list_levels) == list_levels && all.list.value_or(0) == 0;
    return is_mark_deleted_ || all.is_drop_cap == true || (is_plain && is_mark_hidden());
}

void DocxParagraph::write(bool is_covered) && {
    const ParagraphProperties all = properties();
    // A document that is all in a typewriter's font is not code.
    const bool is_font_telling =
        reading_.styles.complete({}, nullptr, reading_.styles.paragraph_style("")).font != Font::monospaced;
    const bool is_code = all.is_code == true || (line_.is_monospaced() && is_font_telling);
    const std::string text = std::move(line_).finish();
    const bool is_empty = trim(text).empty();
    if (is_empty && is_covered) return;

    // A hidden item still takes its number.
    const std::optional<ListLabel> label = reading_.lists.next(own_, *style_, reading_.losses.symbols);
    if (is_empty && is_mark_hidden()) return;
    if (all.outline.value_or(list_levels) < list_levels) {
        reading_.writer.heading(*all.outline, label.value_or(ListLabel()), text);
    } else if (label && (label->is_bullet || !label->text.empty())) {
        reading_.writer.item(*label, text);
    } else if (is_code) {
        reading_.writer.code(text, all.indent.value_or(0));
    } else {
        reading_.writer.paragraph(text);
    }
}

}  // namespace weirline::stages
