#include "lib/html/scanned_nodes.hpp"

#include "lib/html/blocks.hpp"
#include "lib/html/references.hpp"

#include <myhtml/tag.h>

namespace weirline::stages {
namespace {

// They are looked up one by one.
constexpr std::size_t most_unknown_tags = 200;

HtmlTree::ScannedNode& scanned(HtmlTree::Node* node) { return *static_cast<HtmlTree::ScannedNode*>(node); }

}  // namespace

ScannedNodes::ScannedNodes(myhtml_tree_t& tree, std::pmr::memory_resource& storage, std::string_view page,
                           const PageMemory& memory)
    : tree_(tree),
      storage_(storage),
      page_(page),
      memory_(memory),
      html_(add(myhtml_tree_get_document(&tree), MyHTML_TAG_HTML)),
      head_(add(html_, MyHTML_TAG_HEAD)),
      body_(add(html_, MyHTML_TAG_BODY)),
      part_(head_) {}

inline void* ScannedNodes::allocate(std::size_t bytes) {
    memory_.require(bytes_ += bytes);
    return storage_.allocate(bytes, alignof(Node));
}

HtmlTree::ScannedNode* ScannedNodes::add(Node* parent, TagId tag) {
    if (parent == nullptr) parent = part_;
    bytes_ += memory_.for_each_node;
    auto* const node = new (allocate(sizeof(HtmlTree::ScannedNode)))
        HtmlTree::ScannedNode{{.flags = MyHTML_TREE_NODE_UNDEF,
                               .tag_id = tag,
                               .ns = MyHTML_NAMESPACE_HTML,
                               .prev = parent->last_child,
                               .next = nullptr,
                               .child = nullptr,
                               .parent = parent,
                               .last_child = nullptr,
                               .token = &HtmlTree::ScannedNode::no_token,
                               .data = nullptr,
                               .tree = &tree_}};
    (parent->last_child == nullptr ? parent->child : parent->last_child->next) = node;
    parent->last_child = node;
    return node;
}

std::string_view ScannedNodes::kept(std::string_view text) {
    if (std::less_equal()(page_.begin(), text.begin()) && std::less_equal()(text.end(), page_.end()))
        return text;
    char* const copy = static_cast<char*>(allocate(text.size() + 1));
    return {copy, text.copy(copy, text.size())};
}

std::span<HtmlAttribute> ScannedNodes::kept(std::span<const HtmlAttribute> as_written) {
    if (as_written.empty()) return {};
    auto* const first = static_cast<HtmlAttribute*>(allocate(as_written.size_bytes()));
    const std::span<HtmlAttribute> attributes(
        first, std::uninitialized_copy(as_written.begin(), as_written.end(), first));
    for (auto& [name, value] : attributes) {
        if (std::ranges::any_of(name, [](char letter) { return letter != lower_letter(letter); })) {
            scratch_.resize(name.size());
            std::ranges::transform(name, scratch_.begin(), lower_letter);
            name = kept(scratch_);
        }
        const auto is_escape = [](ByteBlock block) {
            return (block == '&') | (block == '\r') | (block == 0);
        };
        if (value.empty() ||
            find_byte_within(value.begin(), value.end(), page_.end(), is_escape) == value.end())
            continue;
        if (value.find('\0') != std::string_view::npos) throw NeedsTree();
        unescape_html(value, scratch_, true);
        value = kept(scratch_);
    }
    return attributes;
}

TagId ScannedNodes::unknown_tag(std::string_view name) {
    if (const auto* known = myhtml_tag_get_by_name(tree_.tags, name.data(), name.size())) return known->id;
    if (tree_.tags->tags_count > MyHTML_TAG_LAST_ENTRY + most_unknown_tags) throw NeedsTree();
    return myhtml_tag_add(tree_.tags, name.data(), name.size(), MyHTML_TOKENIZER_STATE_DATA, true);
}

HtmlTree::Node* ScannedNodes::add_element(Node* parent, const HtmlToken& token, myhtml_namespace_t space) {
    const bool is_image = token.tag == MyHTML_TAG_IMAGE && space == MyHTML_NAMESPACE_HTML;
    HtmlTree::ScannedNode* const node = add(parent, is_image                         ? TagId{MyHTML_TAG_IMG}
                                                    : token.tag == MyHTML_TAG__UNDEF ? unknown_tag(token.text)
                                                                                     : token.tag);
    node->ns = space;
    node->attributes = kept(token.attributes);
    return node;
}

void ScannedNodes::add_text(Node* parent, std::string_view text) {
    if (text.empty()) return;
    Node* const last = (parent == nullptr ? part_ : parent)->last_child;
    if (last == nullptr || last->tag_id != MyHTML_TAG__TEXT) {
        add(parent, MyHTML_TAG__TEXT)->text = kept(text);
        return;
    }
    // Only a tag that is ignored stood between the two.
    std::string_view& joined = scanned(last).text;
    bytes_joined_ += joined.size();
    if (bytes_joined_ > page_.size()) throw NeedsTree();
    joined = kept(scratch_.assign(joined).append(text));
}

void ScannedNodes::add_root_attributes(const HtmlToken& token) {
    if (token.attributes.empty()) return;
    auto& root = scanned(token.tag == MyHTML_TAG_HTML ? html_ : token.tag == MyHTML_TAG_HEAD ? head_ : body_);
    if (!root.attributes.empty() || (&root == head_ && root.child != nullptr)) throw NeedsTree();
    root.attributes = kept(token.attributes);
}

void ScannedNodes::share_attributes(Node* copy, const Node* original) {
    scanned(copy).attributes = static_cast<const HtmlTree::ScannedNode*>(original)->attributes;
    // Each copy is read again, so it counts as if it had its own.
    for (const auto& [name, value] : scanned(copy).attributes)
        bytes_ += sizeof(HtmlAttribute) + name.size() + value.size();
}

}  // namespace weirline::stages
