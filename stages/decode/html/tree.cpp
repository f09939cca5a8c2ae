#include "decode/html/tree.hpp"

#include "decode/media_type.hpp"
#include "support/charset.hpp"

#include <weirline/error.hpp>
#include <weirline/text.hpp>
#include <weirline/units.hpp>

namespace weirline::stages {
namespace {

// The parser is quadratic in the depth, so it is fed in pieces and stopped in time.
constexpr Bytes piece_size = kibibytes(16);
constexpr Bytes largest_kept = kibibytes(256);

void check(mystatus_t status) {
    if (status != MyHTML_STATUS_OK)
        throw StageError("html", "the HTML parser failed with status " + std::to_string(status));
}

// myhtml cuts leading white space off a text and leaves its capacity as it was, so joining more text to it
// would write past its end.
void mend_capacity(HtmlTree::Node* node) {
    if (node->tag_id != MyHTML_TAG__TEXT || node->token == nullptr) return;
    mycore_string_t& text = node->token->str;
    text.size = std::min(text.size, text.length + 1);
}

}  // namespace

void refuse_deep_html() {
    throw StageError("too_deep", "the HTML is nested more than " + std::to_string(deepest_html) + " deep");
}

std::string meta_charset(std::string_view charset, std::string_view http_equiv, std::string_view content) {
    std::string label(charset);
    if (label.empty() && ascii_lower(http_equiv) == "content-type") label = charset_label_of(content);
    return Charset::named(label) ? label : "";
}

void HtmlTree::parse(std::string_view utf8, const std::stop_token& stop) {
    if (tree_) {
        myhtml_tree_clean(tree_.get());
    } else {
        engine_.reset(myhtml_create());
        check(myhtml_init(engine_.get(), MyHTML_OPTIONS_PARSE_MODE_SINGLE, 1, 0));
        tree_.reset(myhtml_tree_create());
        check(myhtml_tree_init(tree_.get(), engine_.get()));
    }
    nodes_ = 0;
    myhtml_callback_tree_node_insert_set(
        tree_.get(),
        [](myhtml_tree_t*, Node* node, void* count) {
            mend_capacity(node);
            ++*static_cast<std::size_t*>(count);
        },
        &nodes_);
    myhtml_encoding_set(tree_.get(), MyENCODING_UTF_8);

    // Until the parse has ended well, release() must not keep the tree.
    size_ = no_bound;
    if (utf8.empty()) utf8 = " ";
    for (std::size_t start = 0; start < utf8.size();) {
        // Cutting before a tag keeps entities and line breaks whole.
        const std::size_t end = std::min(utf8.find('<', start + piece_size.count), utf8.size());
        check(myhtml_parse_chunk_single(tree_.get(), utf8.data() + start, end - start));
        start = end;
        if (tree_->open_elements->length > deepest_html) refuse_deep_html();
        // Unclosed formatting tags are copied into every later block.
        if (nodes_ > end + deepest_html)
            throw StageError("too_large", "the HTML's unclosed tags multiply without end");
        if (stop.stop_requested()) throw StageError("stopped", "parsing was stopped");
    }
    check(myhtml_parse_chunk_end(tree_.get()));
    size_ = utf8.size();
}

void HtmlTree::release() {
    if (size_ <= largest_kept.count) return;
    tree_.reset();
    engine_.reset();
    size_ = 0;
}

HtmlTree::Node* HtmlTree::root() const { return myhtml_tree_get_document(tree_.get()); }

std::string HtmlTree::declared_charset() const {
    std::string label;
    std::size_t in_body = 0;
    const auto enter = [&](Node* node) {
        if (node->tag_id == MyHTML_TAG_BODY || in_body > 0) ++in_body;
        if (label.empty() && node->tag_id == MyHTML_TAG_META) {
            label = meta_charset(attribute(node, "charset"), attribute(node, "http-equiv"),
                                 attribute(node, "content"));
        }
        return label.empty() && in_body < charset_nodes_in_body;
    };
    walk_html(root(), enter, [](Node*) {});
    return label;
}

std::string_view HtmlTree::text_of(Node* node) {
    std::size_t size = 0;
    const char* text = myhtml_node_text(node, &size);
    return {text, size};
}

bool HtmlTree::has_attribute(Node* node, std::string_view name) {
    return myhtml_attribute_by_key(node, name.data(), name.size()) != nullptr;
}

std::string_view HtmlTree::attribute(Node* node, std::string_view name) {
    myhtml_tree_attr_t* found = myhtml_attribute_by_key(node, name.data(), name.size());
    std::size_t size = 0;
    const char* value = found == nullptr ? nullptr : myhtml_attribute_value(found, &size);
    return {value, size};
}

}  // namespace weirline::stages
