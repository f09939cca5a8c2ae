#include "lib/html/markdown.hpp"

#include "lib/html/head.hpp"
#include "lib/html/layout.hpp"
#include "lib/html/markdown_writer.hpp"

#include <weirline/text.hpp>
#include <weirline/units.hpp>

#include <algorithm>
#include <charconv>

namespace weirline::stages {
namespace {

using Node = HtmlTree::Node;
using Break = MarkdownWriter::Break;

constexpr std::size_t most_times_page = 8;
constexpr Bytes always_allowed = mebibytes(1);
constexpr std::size_t widest_span = 100;

std::size_t number_in(Node* node, std::string_view attribute, std::size_t otherwise) {
    const std::string_view text = HtmlTree::attribute(node, attribute);
    unsigned value = 0;
    const bool is_read = std::from_chars(text.data(), text.data() + text.size(), value).ec == std::errc();
    return is_read && value < 100'000'000 ? value : otherwise;
}

// From a class such as "language-c++", on the block or on the code in it.
std::string_view language_of(Node* block) {
    for (Node* node : {block, block->child}) {
        const std::string_view classes = node == nullptr ? "" : HtmlTree::attribute(node, "class");
        for (const std::string_view prefix : {"language-", "lang-"}) {
            const std::size_t start = classes.find(prefix);
            if (start == std::string_view::npos) continue;
            const std::string_view name = classes.substr(start + prefix.size());
            return name.substr(0, name.find_first_of(" \t\r\n`"));
        }
    }
    return {};
}

std::string verbatim_text(Node* block) {
    std::string code;
    TextMarks marks;
    const auto end_line = [&](Node* node) {
        if (gap_around(node) >= Gap::line && !code.ends_with('\n')) code += '\n';
    };
    const auto enter = [&](Node* node) {
        if (is_unseen(node)) return false;
        if (node->tag_id == MyHTML_TAG__TEXT) code.append(marks.take_waiting()).append(shown_text(node));
        if (node->tag_id == MyHTML_TAG_BR) code += '\n';
        end_line(node);
        marks.open(look_of(node));
        return true;
    };
    walk_html(block, enter, [&](Node* node) {
        code += marks.close(look_of(node));
        end_line(node);
    });
    TextMarks::spell(code);
    return code;
}

bool is_list(const Node* node) {
    return node->tag_id == MyHTML_TAG_UL || node->tag_id == MyHTML_TAG_OL || node->tag_id == MyHTML_TAG_MENU;
}

class Converter {
public:
    Converter(const std::string& base, MarkdownWriter out) : base_(base), out_(std::move(out)) {}

    void add(Node* root) {
        walk_html_from(
            root, [&](Node* node) { return enter(node); }, [&](Node* node) { leave(node); });
        end_block();
    }

    std::string finish() && { return std::move(out_).finish(); }

private:
    struct List {
        bool numbered = false;
        std::size_t next = 1;
        std::size_t lines_before = 0;
    };

    bool enter(Node* node) {
        if (node->tag_id == MyHTML_TAG__TEXT) {
            code_depth_ > 0 ? line_.add_code(shown_text(node), table_ != nullptr)
                            : line_.add_text(shown_text(node));
            return false;
        }
        if (is_unseen(node)) return false;
        if (node->tag_id == MyHTML_TAG_A) begin_link(node);
        if (is_code(node) && code_depth_++ == 0) line_.begin_code();
        const Gap gap = node->tag_id == MyHTML_TAG_BR ? Gap::line : gap_around(node);
        if (gap != Gap::none) line_.add_space();
        if (one_line_ == nullptr) {
            if (table_ != nullptr && is_cell(node)) one_line_ = node;
            if (gap >= Gap::line && !enter_block(node)) return false;
        }
        line_.begin(look_of(node));
        return true;
    }

    bool enter_block(Node* node) {
        out_.paragraph_line(take_line());
        out_.separate(node->tag_id == MyHTML_TAG_BR ? Break::hard : Break::block);
        if (keeps_spacing(node)) {
            out_.code_block(verbatim_text(node), language_of(node));
            out_.separate(Break::block);
            return false;
        }
        if (heading_level(node) > 0) one_line_ = node;
        if (node->tag_id == MyHTML_TAG_BLOCKQUOTE) out_.open("> ");
        if (is_list(node))
            lists_.push_back({node->tag_id == MyHTML_TAG_OL, number_in(node, "start", 1), out_.lines()});
        if (node->tag_id == MyHTML_TAG_LI) begin_item();
        if (is_data_table(node)) table_ = node;
        return true;
    }

    void leave(Node* node) {
        line_.end(look_of(node));
        if (node->tag_id == MyHTML_TAG_A) line_.link_to("");
        code_depth_ -= is_code(node) ? 1 : 0;
        const Gap gap = gap_around(node);
        if (gap != Gap::none) line_.add_space();
        if (node == one_line_) {
            one_line_ = nullptr;
            if (is_cell(node)) return end_cell(node);
            out_.heading(heading_level(node), take_line());
        }
        if (one_line_ != nullptr || gap < Gap::line) return;
        if (table_ != nullptr && node->tag_id == MyHTML_TAG_TR) end_row();
        if (node == table_) end_table();
        end_block();
        if (is_list(node)) lists_.pop_back();
        if (node->tag_id == MyHTML_TAG_LI || node->tag_id == MyHTML_TAG_BLOCKQUOTE) out_.close();
    }

    void begin_link(Node* node) {
        const std::string_view link = HtmlTree::attribute(node, "href");
        const std::string target = link.empty() ? "" : resolve_link(base_, link);
        const std::string scheme = ascii_lower(target.substr(0, target.find(':')));
        if (scheme == "javascript" || scheme == "vbscript" || scheme == "data") return;
        line_.link_to(target);
        out_.check_room(link_bytes_ += target.size());
    }

    void begin_item() {
        if (lists_.empty()) return out_.open("- ");
        List& list = lists_.back();
        // Only a list that starts at 1 may interrupt the text of the item above it.
        if (out_.lines() > list.lines_before || (lists_.size() > 1 && list.next == 1))
            out_.separate(Break::tight);
        out_.open(list.numbered ? std::to_string(list.next++) + ". " : "- ");
    }

    void end_block() {
        out_.paragraph_line(take_line());
        out_.separate(Break::block);
    }

    std::string take_line() {
        if (table_ == nullptr) link_bytes_ = 0;
        return line_.take();
    }

    // The further columns and rows that a cell spans are left empty.
    void end_cell(Node* cell) {
        while (row_.size() < covered_until_.size() && covered_until_[row_.size()] > row_number_)
            row_.emplace_back();
        const std::size_t first = row_.size();
        row_.push_back(take_line());
        if (first < widest_span) {
            row_.resize(first + std::clamp<std::size_t>(number_in(cell, "colspan", 1), 1, widest_span));
            covered_until_.resize(std::max(covered_until_.size(), row_.size()));
            std::fill_n(&covered_until_[first], row_.size() - first,
                        row_number_ + number_in(cell, "rowspan", 1));
        }
    }

    void end_row() {
        ++row_number_;
        out_.check_room((cells_ += row_.size()) * sizeof(std::string) / 4);
        if (std::ranges::any_of(row_, [](const std::string& cell) { return !cell.empty(); }))
            rows_.push_back(row_);
        row_.clear();
    }

    void end_table() {
        out_.table(rows_);
        rows_.clear();
        covered_until_.clear();
        cells_ = 0;
        table_ = nullptr;
    }

    const std::string& base_;
    MarkdownWriter out_;
    MarkdownLine line_;
    std::vector<List> lists_;
    std::size_t code_depth_ = 0;
    std::size_t link_bytes_ = 0;  // Of targets that are not written yet.
    Node* one_line_ = nullptr;    // The open heading or cell, in which blocks are only spaced.

    Node* table_ = nullptr;
    std::vector<std::vector<std::string>> rows_;
    std::vector<std::string> row_;
    std::vector<std::size_t> covered_until_;  // For each column, the first row that no cell above spans.
    std::size_t row_number_ = 0;
    std::size_t cells_ = 0;
};

}  // namespace

std::string to_markdown(const HtmlNodes& roots, const std::string& base, std::size_t page_size,
                        const PageMemory& memory, std::size_t taken) {
    Converter converter(base,
                        MarkdownWriter(always_allowed.count + most_times_page * page_size, memory, taken));
    for (Node* root : roots) converter.add(root);
    return std::move(converter).finish();
}

}  // namespace weirline::stages
