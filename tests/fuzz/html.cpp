#include "lib/html/render.hpp"
#include "lib/html/scan.hpp"
#include "lib/html/text.hpp"
#include "targets.hpp"

#include <weirline/error.hpp>
#include <weirline/json.hpp>
#include <weirline/text.hpp>

namespace weirline::fuzz {

bool html(std::string_view input) {
    // A vector has no spare byte at its end, so the sanitizer sees a read past it.
    const std::string page = repair_utf8(std::string(input));
    const std::vector<char> exact(page.begin(), page.end());
    static stages::HtmlTree tree;
    std::optional<stages::ScannedPage> scanned;
    std::optional<std::string> in_scanned_tree;
    try {
        scanned = stages::scan_page({exact.data(), exact.size()});
        if (tree.scan({exact.data(), exact.size()}, {})) {
            stages::render_page(tree);
            in_scanned_tree = stages::visible_text({tree.root()});
        }
        tree.parse_fully(page, {});
        stages::render_page(tree);
    } catch (const StageError& error) {
        require(error.error().kind == "too_deep" || error.error().kind == "too_large",
                "a page is refused only for its bounds", error.what());
        return false;
    }
    if (!scanned) return true;
    require(is_utf8(scanned->text) && is_utf8(scanned->title), "the text and the title are UTF-8");
    const auto agree = [](const std::string& found, const std::string& in_tree, std::string_view promise) {
        if (found != in_tree) require(false, promise, to_json(Json::Array{found, in_tree}));
    };
    agree(scanned->text, stages::visible_text({tree.root()}), "the text is the tree's");
    if (in_scanned_tree) agree(*in_scanned_tree, scanned->text, "both trees have one text");
    agree(scanned->title, stages::page_title(tree), "the title is the tree's");
    agree(scanned->charset_label, tree.declared_charset(), "the charset is the tree's");
    return true;
}

}  // namespace weirline::fuzz
