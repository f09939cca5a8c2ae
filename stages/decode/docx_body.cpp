#include "decode/docx_body.hpp"

#include "decode/xml_reader.hpp"

#include <weirline/text.hpp>

#include <algorithm>
#include <array>
#include <charconv>

namespace weirline::stages {
namespace {

constexpr std::size_t deepest_heading = 6;
constexpr std::size_t widest_span = 63;  // Word allows no more columns.

// Old properties under tracked changes, moved text's old place, and second renderings of a drawing.
bool is_ignored(std::string_view name) {
    return name == "Fallback" || name == "moveFrom" || name == "del" || name == "pPrChange" ||
           name == "tcPrChange" || name == "tabs";
}

std::string on_one_line(std::string_view text, bool escapes_bars) {
    std::string line;
    for (const char letter : text) {
        if (letter == '|' && escapes_bars) line += '\\';
        line += is_ascii_space(letter) ? ' ' : letter;
    }
    return line;
}

class BodyReader final : public XmlReader {
public:
    BodyReader(const DocxStyles& styles, bool markdown, Bytes max_size, DocxText& out)
        : styles_(styles), markdown_(markdown), max_size_(max_size), out_(out), size_(out.text.size()) {}

private:
    struct Paragraph {
        std::string text;
        ParagraphRole role;
    };
    using Counters = std::array<std::size_t, ParagraphRole::levels>;

    void on_start(const XmlElement& element) override {
        const std::string_view name = element.name;
        if (ignored_from_ == 0 && is_ignored(name)) ignored_from_ = depth();
        if (ignored_from_ != 0) return;
        in_text_ = name == "t";
        if (name == "p") {
            open_.emplace_back();
        } else if (name == "tbl") {
            if (++tables_ == 1) rows_.clear();
        } else if (tables_ == 1 && (name == "tr" || name == "tc" || name == "gridSpan")) {
            shape_table(element);
        } else if (name == "tab" || name == "br" || name == "cr" || name == "noBreakHyphen") {
            add_text(name == "tab" ? "\t" : name == "noBreakHyphen" ? "-" : "\n");
        } else if (!open_.empty()) {
            open_.back().role.read(element);
        }
    }

    void on_text(std::string_view text) override {
        if (in_text_) add_text(text);
    }

    void on_end(const XmlElement& element) override {
        in_text_ = false;
        if (ignored_from_ != 0) {
            if (depth() == ignored_from_) ignored_from_ = 0;
        } else if (element.name == "p") {
            end_paragraph(open_.back());
            open_.pop_back();
        } else if (element.name == "tbl" && --tables_ == 0) {
            end_table();
        }
    }

    void count(std::size_t size) {
        size_ += size;
        if (size_ > max_size_.count)
            throw StageError("too_large",
                             "the document's text is larger than max_size, " + to_string(max_size_));
    }

    void add_text(std::string_view text) {
        count(text.size());
        if (!open_.empty()) open_.back().text += text;
    }

    void add_block(std::string_view text, bool is_item) {
        if (!out_.text.empty()) out_.text += is_item && after_item_ ? "\n" : "\n\n";
        out_.text += text;
        after_item_ = is_item;
    }

    void shape_table(const XmlElement& element) {
        if (element.name == "tr" || rows_.empty()) rows_.emplace_back();
        if (element.name == "tc") {
            rows_.back().resize(rows_.back().size() + span_);
            count(span_ * sizeof(std::string));
        }
        span_ = 1;
        if (element.name != "gridSpan") return;
        const std::string_view digits = element.attribute("val").value_or("");
        std::from_chars(digits.begin(), digits.end(), span_);
        span_ = std::clamp<std::size_t>(span_, 1, widest_span);
    }

    void end_paragraph(const Paragraph& paragraph) {
        const std::string_view text = trim(paragraph.text);
        if (text.empty()) return;
        if (tables_ > 0 && !rows_.empty() && !rows_.back().empty()) {
            std::string& cell = rows_.back().back();
            cell.append(cell.empty() ? "" : " ").append(on_one_line(text, markdown_));
            return;
        }
        const ParagraphRole role = styles_.complete(paragraph.role);
        if (role.outline && *role.outline < ParagraphRole::levels) {
            const std::string heading = on_one_line(text, false);
            if (out_.title.empty()) out_.title = heading;
            add_block(markdown_
                          ? std::string(std::min(*role.outline + 1, deepest_heading), '#') + " " + heading
                          : heading,
                      false);
        } else if (role.list && *role.list != "0") {
            add_block(markdown_ ? marker_for(role) + on_one_line(text, false) : std::string(text), true);
        } else {
            add_block(markdown_ && text.starts_with('#') ? "\\" + std::string(text) : std::string(text),
                      false);
        }
    }

    std::string marker_for(const ParagraphRole& role) {
        const std::size_t level = role.list_level;
        Counters& counters = items_[*role.list];
        std::fill(counters.begin() + static_cast<std::ptrdiff_t>(level) + 1, counters.end(), 0);
        const std::optional<std::size_t> first = styles_.first_number(*role.list, level);
        const std::string marker = first ? std::to_string(*first + counters[level]++) + ". " : "- ";
        // Markdown nests an item under the text of the one above.
        if (!after_item_) indents_ = {};
        const std::size_t indent = level == 0 ? 0 : indents_[level - 1];
        std::fill(indents_.begin() + static_cast<std::ptrdiff_t>(level), indents_.end(),
                  indent + marker.size());
        return std::string(indent, ' ') + marker;
    }

    void end_table() {
        std::erase_if(rows_, [](const auto& row) { return std::ranges::all_of(row, &std::string::empty); });
        if (rows_.empty()) return;
        std::size_t width = 0;
        for (const auto& row : rows_) width = std::max(width, row.size());
        rows_.front().resize(width);
        if (markdown_) rows_.emplace(rows_.begin() + 1, width, "---");
        std::string table;
        for (const auto& row : rows_) {
            std::string line = markdown_ ? "|" : "";
            for (const std::string& cell : row) {
                if (markdown_ || !cell.empty()) line.append(" ").append(cell).append(markdown_ ? " |" : "");
            }
            table.append(table.empty() ? "" : "\n").append(trim(line));
        }
        add_block(table, false);
    }

    const DocxStyles& styles_;
    const bool markdown_;
    const Bytes max_size_;
    DocxText& out_;
    std::size_t size_;
    std::vector<Paragraph> open_;  // A text box puts paragraphs inside a paragraph.
    // Of the outermost table. One inside it becomes the text of its cell.
    std::vector<std::vector<std::string>> rows_;
    std::map<std::string, Counters> items_;
    Counters indents_{};
    std::size_t tables_ = 0;
    std::size_t span_ = 1;  // Of the latest cell.
    std::size_t ignored_from_ = 0;
    bool in_text_ = false;
    bool after_item_ = false;
};

}  // namespace

void read_docx_body(ByteStream& xml, const DocxStyles& styles, bool markdown, Bytes max_size, DocxText& out) {
    BodyReader(styles, markdown, max_size, out).read_all(xml);
}

}  // namespace weirline::stages
