#include "lib/html/page.hpp"

#include "lib/html/article.hpp"
#include "lib/html/markdown.hpp"
#include "lib/html/markdown_writer.hpp"
#include "lib/html/render.hpp"
#include "lib/html/scan.hpp"
#include "lib/html/text.hpp"
#include "lib/text/utf8_text.hpp"

#include <weirline/error.hpp>

namespace weirline::stages {
namespace {

std::optional<Charset> other_than_utf8(const std::string& label, std::string_view bytes) {
    const std::optional<Charset> declared =
        label.empty() ? Charset::declared_in_xml(bytes) : Charset::named(label);
    // A declaration that could be read as ASCII cannot be in UTF-16, whatever it says.
    return declared && declared->name.starts_with("UTF-") ? std::nullopt : declared;
}

// The lists that are built beside the tree, with the room that they take while they grow.
std::size_t memory_for_each_node(const HtmlOptions& options) {
    constexpr std::size_t for_outline = 128;
    constexpr std::size_t for_selectors = 80;
    constexpr std::size_t for_formulas = 32;
    if (options.html == HtmlMode::article) return for_outline;
    return options.select.empty() && options.drop.empty() ? for_formulas : for_selectors;
}

}  // namespace

std::optional<Page> read_without_tree(std::string_view bytes, const std::optional<Charset>& charset,
                                      const std::stop_token& stop) {
    std::optional<Utf8Text> text(std::in_place, bytes, charset.value_or(Charset()));
    std::optional<ScannedPage> page = scan_page(text->view(), stop);
    if (const auto declared = charset || !page ? std::nullopt : other_than_utf8(page->charset_label, bytes)) {
        page.reset();
        page = scan_page(text.emplace(bytes, *declared).view(), stop);
    }
    if (!page) return std::nullopt;
    return Page{std::move(page->title), std::move(page->text), text->replaced()};
}

Page PageReader::read(std::string_view bytes, const std::optional<Charset>& charset, std::string_view address,
                      PageMemory memory, const std::stop_token& stop) {
    memory.for_each_node = memory_for_each_node(options_);
    // Asking first spares most pages a second attempt.
    const std::size_t estimate =
        std::min(memory.limit, HtmlTree::estimate_memory(bytes, memory) +
                                   (options_.markdown ? markdown_copies * bytes.size() : 0));
    if (estimate > memory.held) throw NeedsMemory{estimate};

    std::optional<Utf8Text> text(std::in_place, bytes, charset.value_or(Charset()));
    tree_.parse(text->view(), stop, memory);
    if (const auto declared = charset ? std::nullopt : other_than_utf8(tree_.declared_charset(), bytes)) {
        tree_.release();
        tree_.parse(text.emplace(bytes, *declared).view(), stop, memory);
    }
    render_page(tree_);
    Page page{page_title(tree_), "", text->replaced()};
    if (options_.html == HtmlMode::keep) {
        page.text = text->view();
    } else if (options_.html == HtmlMode::text && !options_.markdown) {
        page.text = visible_text(chosen_parts());
    } else {
        const PageHead head = read_head(tree_, address);
        HtmlNodes parts = chosen_parts();
        if (options_.html == HtmlMode::article)
            parts =
                cut_to_article(parts, page.title, head, options_.markdown ? Headline::keep : Headline::drop);
        page.text = options_.markdown
                        ? to_markdown(parts, head.base, bytes.size(), memory, tree_.memory_taken())
                        : visible_text(parts);
    }
    tree_.release();
    return page;
}

HtmlNodes PageReader::chosen_parts() {
    if (options_.select.empty() && options_.drop.empty()) return {tree_.root()};
    // Both see the whole page, so that dropping changes no element's position.
    const SelectorIndex index(tree_);
    HtmlNodes parts = options_.select.empty() ? HtmlNodes{tree_.root()} : index.outermost(options_.select);
    if (parts.empty()) {
        std::string wanted;
        for (const Selector& selector : options_.select)
            wanted += (wanted.empty() ? "" : ", ") + selector.text;
        throw StageError("no_match", "nothing on the page matches \"select\": " + wanted);
    }
    if (options_.drop.empty()) return parts;
    if (!options_.select.empty()) parts = index.outermost(options_.select, options_.drop);
    for (HtmlTree::Node* node : index.outermost(options_.drop)) HtmlTree::remove(node);
    return parts;
}

}  // namespace weirline::stages
