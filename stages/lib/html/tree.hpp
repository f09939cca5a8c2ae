#pragma once

#include "lib/common/handle.hpp"
#include "lib/html/page_memory.hpp"
#include "lib/html/tree_pools.hpp"

#include <myhtml/myhtml.h>

#include <memory_resource>
#include <optional>
#include <span>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

namespace weirline::stages {

inline constexpr std::size_t deepest_html = 512;
[[noreturn]] void refuse_deep_html();

// Stray text or markup before a meta element ends the head early, so one counts this far into the body.
inline constexpr std::size_t charset_nodes_in_body = 200;
// The charset that a meta element with these attributes declares. Empty if it declares none.
std::string meta_charset(std::string_view charset, std::string_view http_equiv, std::string_view content);

// Whether a list with white space between its words has this one.
bool has_word(std::string_view words, std::string_view word);

struct HtmlAttribute {
    std::string_view name;
    std::string_view value;
};

// A parsed page. The scanner builds most, and myhtml the rest. It is reused from page to page, by one thread
// at a time.
class HtmlTree {
public:
    using Node = myhtml_tree_node_t;
    // What the scanner makes. To myhtml it looks like a node without text or attributes.
    struct ScannedNode : Node {
        static inline myhtml_token_node_t no_token{};

        std::string_view text{};
        std::span<HtmlAttribute> attributes{};
    };

    // Throws StageError for a page that would take far more time than its size suggests, and what `memory`
    // throws. The tree is valid until the next parse() or release(), and `utf8` must live as long.
    void parse(std::string_view utf8, const std::stop_token& stop, const PageMemory& memory = {});
    // The two ways of parse(). The first is false for a page that it leaves to the second.
    bool scan(std::string_view utf8, const std::stop_token& stop, const PageMemory& memory = {});
    void parse_fully(std::string_view utf8, const std::stop_token& stop, const PageMemory& memory = {});
    // Gives back the memory of a large page.
    void release();

    // What parse() will probably require of its `memory`.
    static std::size_t estimate_memory(std::string_view html, const PageMemory& memory);
    // What it has required.
    std::size_t memory_taken() const { return taken_; }

    Node* root() const;
    // The charset that a meta element declares. Empty if none does.
    std::string declared_charset() const;

    static std::string_view text_of(const Node* node) {
        if (const ScannedNode* own = as_scanned(node)) return own->text;
        return node->token == nullptr ? std::string_view()
                                      : std::string_view(node->token->str.data, node->token->str.length);
    }
    // All the text below a node, shown or not.
    static std::string text_in(Node* node);
    // Of the tag, in lower case.
    static std::string_view name_of(const Node* node);
    static bool has_class(Node* node, std::string_view name) {
        return has_word(attribute(node, "class"), name);
    }
    static bool has_attribute(Node* node, std::string_view name);
    static std::string_view attribute(Node* node, std::string_view name);
    // Calls `visit` with each name and value.
    template <class Visit>
    static void each_attribute(const Node* node, Visit visit) {
        if (const ScannedNode* own = as_scanned(node)) {
            for (const auto& [name, value] : own->attributes) visit(name, value);
        } else if (node->token != nullptr) {
            for (const auto* one = node->token->attr_first; one != nullptr; one = one->next)
                visit({one->key.data, one->key.length}, {one->value.data, one->value.length});
        }
    }
    static void remove_attribute(Node* node, std::string_view name);
    // Takes a node and all below it out of the tree.
    static void remove(Node* node) { myhtml_node_remove(node); }
    // These add a last child, and return it.
    static Node* append(Node* parent, myhtml_tag_id_t tag);
    static Node* append_text(Node* parent, std::string_view text);

private:
    static const ScannedNode* as_scanned(const Node* node) {
        return node->token == &ScannedNode::no_token ? static_cast<const ScannedNode*>(node) : nullptr;
    }

    void clean();
    void count_memory();
    void note_node(Node* node);
    void note_token(myhtml_token_node_t* token);

    Handle<myhtml_t, myhtml_destroy> engine_;
    Handle<myhtml_tree_t, myhtml_tree_destroy> tree_;
    std::unique_ptr<char[]> first_storage_;
    std::optional<std::pmr::monotonic_buffer_resource> scanned_storage_;
    std::string without_nuls_;
    PageMemory memory_;
    TreePools pools_;
    std::size_t taken_ = 0;
    std::size_t root_attributes_ = 0;
    std::size_t name_comparisons_ = 0;
    bool is_reusable_ = false;
    std::size_t nodes_ = 0;
};

// Parts of a page in document order, none inside another.
using HtmlNodes = std::vector<HtmlTree::Node*>;

// Visits the nodes below `root` in document order, without recursion. `enter` says whether to go into
// a node, and `leave` is called for those that it went into.
template <class Enter, class Leave>
void walk_html(HtmlTree::Node* root, Enter enter, Leave leave) {
    for (HtmlTree::Node* node = root->child; node != nullptr;) {
        if (enter(node)) {
            if (node->child != nullptr) {
                node = node->child;
                continue;
            }
            leave(node);
        }
        while (node->next == nullptr && node->parent != root) leave(node = node->parent);
        node = node->next;
    }
}

// The same, but it visits `root` too.
template <class Enter, class Leave>
void walk_html_from(HtmlTree::Node* root, Enter enter, Leave leave) {
    if (!enter(root)) return;
    walk_html(root, enter, leave);
    leave(root);
}

}  // namespace weirline::stages
