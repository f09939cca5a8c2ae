#include "decode/html_page.hpp"

#include "decode/html_text.hpp"
#include "decode/utf8_text.hpp"

namespace weirline::stages {

Page PageReader::read(std::string_view bytes, const std::optional<Charset>& charset,
                      std::string_view /*address*/, const std::stop_token& stop) {
    std::optional<Utf8Text> text(std::in_place, bytes, charset.value_or(Charset()));
    tree_.parse(text->view(), stop);
    if (const std::string label = charset ? "" : tree_.declared_charset(); !label.empty()) {
        // A declaration that could be read as ASCII cannot be in UTF-16, whatever it says.
        if (const Charset declared = charset_named(label); !declared.name.starts_with("UTF-")) {
            tree_.release();
            tree_.parse(text.emplace(bytes, declared).view(), stop);
        }
    }
    PageText page = visible_text(tree_);
    tree_.release();
    if (options_.html == HtmlMode::keep) page.text = text->view();
    return {std::move(page.title), std::move(page.text), text->replaced()};
}

}  // namespace weirline::stages
