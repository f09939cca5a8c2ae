#include "lib/html/tree.hpp"

#include "lib/html/blocks.hpp"
#include "lib/html/scanner.hpp"
#include "lib/text/charset.hpp"
#include "lib/text/content_type.hpp"

#include <weirline/byte_finder.hpp>
#include <weirline/error.hpp>
#include <weirline/text.hpp>
#include <weirline/units.hpp>

#include <myhtml/tag.h>

namespace weirline::stages {
namespace {

// The parser is quadratic in the depth, so it is fed in pieces and stopped in time.
constexpr Bytes piece_size = kibibytes(16);
constexpr Bytes largest_kept = mebibytes(3);
constexpr Bytes kept_for_scans = mebibytes(1);
constexpr std::size_t memory_of_tag_name = 200;
// Each attribute of a repeated html or body tag is compared with all that the element has.
constexpr std::size_t most_root_attributes = 1000;

// The parser looks a name that HTML does not have up among all such names, one by one.
constexpr std::size_t most_name_comparisons = 300'000'000;

// Cutting before a tag keeps entities and line breaks whole. A tag may have any number of attributes, so
// a long stretch without one is cut where an attribute may begin.
std::size_t end_of_piece(std::string_view html, std::size_t start) {
    const std::size_t farthest = start + 16 * piece_size.count;
    const std::size_t tag = html.substr(0, farthest).find('<', start + piece_size.count);
    if (tag != std::string_view::npos || farthest >= html.size()) return std::min(tag, html.size());
    const char* const end = html.data() + html.size();
    const char* cut = find_byte(html.data() + farthest, end, [](ByteBlock block) {
        return (block <= ' ') | (block == '<') | (block == '/') | (block == '"') | (block == '\'');
    });
    if (cut != end && cut[-1] == '\r' && *cut == '\n') --cut;
    return static_cast<std::size_t>(cut - html.data());
}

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

// A browser drops a NUL from the text, and myhtml drops the end of that text too. Yet a NUL keeps the markup
// on its two sides apart. So the parser gets a byte in its place that UTF-8 never has, which is dropped
// later.
constexpr char nul_stand_in = '\xFF';

void drop_stand_ins(mycore_string_t& text) {
    char* const end = text.data + text.length;
    char* const kept = std::remove(text.data, end, nul_stand_in);
    std::fill(kept, end, '\0');
    text.length = static_cast<std::size_t>(kept - text.data);
}

bool drop_stand_ins_of(HtmlTree::Node* node) {
    if (node->token == nullptr) return true;
    drop_stand_ins(node->token->str);
    for (auto* attribute = node->token->attr_first; attribute != nullptr; attribute = attribute->next)
        drop_stand_ins(attribute->value);
    return true;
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

bool has_word(std::string_view words, std::string_view word) {
    for (std::size_t start = 0; start < words.size();) {
        const std::size_t end = std::min(words.find_first_of(" \t\n\f\r", start), words.size());
        if (end > start && words.substr(start, end - start) == word) return true;
        start = end + 1;
    }
    return false;
}

void HtmlTree::count_memory() {
    taken_ = pools_.measure(*tree_) + nodes_ * memory_.for_each_node +
             tree_->tags->tags_count * memory_of_tag_name;
    memory_.require(taken_);
}

// An unclosed tag is copied into every later block with all its attributes, so one piece of a page can take
// any amount of memory. What this throws passes through the parser, which is then only destroyed.
void HtmlTree::note_node(Node* node) {
    mend_capacity(node);
    ++nodes_;
    if (node->token != nullptr && node->token->attr_first != nullptr) count_memory();
}

void HtmlTree::note_token(myhtml_token_node_t* token) {
    if (token->tag_id >= MyHTML_TAG_LAST_ENTRY)
        name_comparisons_ += tree_->tags->tags_count - MyHTML_TAG_LAST_ENTRY;
    if (token->tag_id != MyHTML_TAG_HTML && token->tag_id != MyHTML_TAG_BODY) return;
    for (const auto* attribute = token->attr_first; attribute != nullptr; attribute = attribute->next)
        ++root_attributes_;
    if (root_attributes_ > most_root_attributes) token->attr_first = token->attr_last = nullptr;
}

std::size_t HtmlTree::estimate_memory(std::string_view html, const PageMemory& memory) {
    // Measured on ordinary pages, where a tag comes with about one node.
    constexpr std::size_t for_each_tag = 310;
    constexpr std::size_t for_each_attribute = 180;
    const auto count = [html](std::uint8_t byte) {
        return ByteFinder(html, {byte, byte, {static_cast<char>(byte), static_cast<char>(byte)}}).count();
    };
    const std::size_t bytes = mebibytes(1).count + 2 * html.size() +
                              count('<') * (for_each_tag + memory.for_each_node) +
                              count('=') * for_each_attribute;
    // The last blocks of a large tree's pools are large, and may stay almost empty.
    constexpr Bytes least_large = mebibytes(20);
    return bytes < least_large.count ? bytes : bytes + least_large.count;
}

void HtmlTree::parse(std::string_view utf8, const std::stop_token& stop, const PageMemory& memory) {
    if (!scan(utf8, stop, memory)) parse_fully(utf8, stop, memory);
}

void HtmlTree::clean() {
    release();
    if (tree_) {
        myhtml_tree_clean(tree_.get());
    } else {
        engine_.reset(myhtml_create());
        check(myhtml_init(engine_.get(), MyHTML_OPTIONS_PARSE_MODE_SINGLE, 1, 0));
        tree_.reset(myhtml_tree_create());
        check(myhtml_tree_init(tree_.get(), engine_.get()));
    }
}

bool HtmlTree::scan(std::string_view utf8, const std::stop_token& stop, const PageMemory& memory) try {
    clean();
    is_reusable_ = true;
    if (!first_storage_) first_storage_ = std::make_unique_for_overwrite<char[]>(kept_for_scans.count);
    ScannedNodes nodes(*tree_, scanned_storage_.emplace(first_storage_.get(), kept_for_scans.count), utf8,
                       memory);
    PageScanner(utf8, &nodes).run(stop);
    taken_ = nodes.bytes();
    return true;
} catch (const NeedsTree&) {
    return false;
}

void HtmlTree::parse_fully(std::string_view utf8, const std::stop_token& stop, const PageMemory& memory) {
    clean();
    nodes_ = root_attributes_ = name_comparisons_ = 0;
    memory_ = memory;
    myhtml_callback_tree_node_insert_set(
        tree_.get(),
        [](myhtml_tree_t*, Node* node, void* self) { static_cast<HtmlTree*>(self)->note_node(node); }, this);
    myhtml_callback_before_token_done_set(
        tree_.get(),
        [](myhtml_tree_t*, myhtml_token_node_t* token, void* self) {
            static_cast<HtmlTree*>(self)->note_token(token);
            return self;
        },
        this);
    myhtml_encoding_set(tree_.get(), MyENCODING_UTF_8);

    // Until the parse has ended well, release() must not keep the tree.
    is_reusable_ = false;
    const bool has_nuls = utf8.find('\0') != std::string_view::npos;
    if (has_nuls) {
        std::ranges::replace(without_nuls_.assign(utf8), '\0', nul_stand_in);
        utf8 = without_nuls_;
    }
    if (utf8.empty()) utf8 = " ";
    for (std::size_t start = 0; start < utf8.size();) {
        const std::size_t end = end_of_piece(utf8, start);
        check(myhtml_parse_chunk_single(tree_.get(), utf8.data() + start, end - start));
        start = end;
        // The parser looks for the piece that holds a token from this one, in either direction.
        tree_->incoming_buf_first = tree_->incoming_buf;
        count_memory();
        if (tree_->open_elements->length > deepest_html) refuse_deep_html();
        // Unclosed formatting tags are copied into every later block.
        if (nodes_ > end + deepest_html)
            throw StageError("too_large", "the HTML's unclosed tags multiply without end");
        if (name_comparisons_ > most_name_comparisons)
            throw StageError("too_large",
                             "the page has too many different tag names; if it is not HTML, set \"type\"");
        if (stop.stop_requested()) throw StageError("stopped", "parsing was stopped");
    }
    check(myhtml_parse_chunk_end(tree_.get()));
    if (has_nuls) walk_html(root(), drop_stand_ins_of, [](Node*) {});
    count_memory();
    myhtml_callback_tree_node_insert_set(tree_.get(), nullptr, nullptr);
    is_reusable_ = true;
}

void HtmlTree::release() {
    scanned_storage_.reset();
    std::string().swap(without_nuls_);
    if (is_reusable_ && pools_.bytes() <= largest_kept.count) return;
    tree_.reset();
    engine_.reset();
    pools_ = {};
    is_reusable_ = false;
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

std::string HtmlTree::text_in(Node* node) {
    std::string text;
    const auto enter = [&](Node* inner) {
        if (inner->tag_id == MyHTML_TAG__TEXT) text += text_of(inner);
        return true;
    };
    walk_html(node, enter, [](Node*) {});
    return text;
}

std::string_view HtmlTree::name_of(const Node* node) {
    std::size_t size = 0;
    const char* name = myhtml_tag_name_by_id(node->tree, node->tag_id, &size);
    return {name, size};
}

HtmlTree::Node* HtmlTree::append(Node* parent, myhtml_tag_id_t tag) {
    Node* const node = myhtml_node_create(parent->tree, tag, MyHTML_NAMESPACE_HTML);
    if (node == nullptr) throw std::bad_alloc();
    return myhtml_node_append_child(parent, node);
}

HtmlTree::Node* HtmlTree::append_text(Node* parent, std::string_view text) {
    Node* const node = append(parent, MyHTML_TAG__TEXT);
    myhtml_node_text_set(node, text.data(), text.size(), MyENCODING_UTF_8);
    return node;
}

bool HtmlTree::has_attribute(Node* node, std::string_view name) {
    if (const ScannedNode* own = as_scanned(node))
        return std::ranges::count(own->attributes, name, &HtmlAttribute::name) > 0;
    return myhtml_attribute_by_key(node, name.data(), name.size()) != nullptr;
}

std::string_view HtmlTree::attribute(Node* node, std::string_view name) {
    if (const ScannedNode* own = as_scanned(node)) {
        const auto found = std::ranges::find(own->attributes, name, &HtmlAttribute::name);
        return found == own->attributes.end() ? std::string_view() : found->value;
    }
    myhtml_tree_attr_t* found = myhtml_attribute_by_key(node, name.data(), name.size());
    std::size_t size = 0;
    const char* value = found == nullptr ? nullptr : myhtml_attribute_value(found, &size);
    return {value, size};
}

void HtmlTree::remove_attribute(Node* node, std::string_view name) {
    if (const ScannedNode* own = as_scanned(node)) {
        const auto found = std::ranges::find(own->attributes, name, &HtmlAttribute::name);
        if (found != own->attributes.end()) *found = {};
    } else {
        myhtml_attribute_remove_by_key(node, name.data(), name.size());
    }
}

}  // namespace weirline::stages
