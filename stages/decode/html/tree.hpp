#pragma once

#include "support/handle.hpp"

#include <myhtml/myhtml.h>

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

// A parsed page, on myhtml. It is reused from page to page, by one thread at a time.
class HtmlTree {
public:
    using Node = myhtml_tree_node_t;

    // Throws StageError for a page that would take far more time or memory than its size suggests.
    // The tree is valid until the next parse() or release(), and `utf8` must live as long.
    void parse(std::string_view utf8, const std::stop_token& stop);
    // Gives back the memory of a large page, since a tree takes up to 30 times its source.
    void release();

    Node* root() const;
    // The charset that a meta element declares. Empty if none does.
    std::string declared_charset() const;

    static std::string_view text_of(Node* node);
    static bool has_attribute(Node* node, std::string_view name);
    static std::string_view attribute(Node* node, std::string_view name);
    // Takes a node and all below it out of the tree.
    static void remove(Node* node) { myhtml_node_remove(node); }

private:
    Handle<myhtml_t, myhtml_destroy> engine_;
    Handle<myhtml_tree_t, myhtml_tree_destroy> tree_;
    std::size_t size_ = 0;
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
