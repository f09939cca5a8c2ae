#pragma once

#include "lib/html/tokenizer.hpp"

#include <memory_resource>

namespace weirline::stages {

// Makes the nodes of a tree from what a PageScanner finds, in a fifth of the time that myhtml takes.
// Their texts mostly point into the page. Throws NeedsTree, and what `memory` throws.
class ScannedNodes {
public:
    using Node = HtmlTree::Node;

    // `tree` is empty. It lends its root and the names of tags.
    ScannedNodes(myhtml_tree_t& tree, std::pmr::memory_resource& storage, std::string_view page,
                 const PageMemory& memory);

    // These add a last child. A null parent stands for the part of the page that the scanner is in.
    Node* add_element(Node* parent, const HtmlToken& token, myhtml_namespace_t space = MyHTML_NAMESPACE_HTML);
    void add_text(Node* parent, std::string_view text);
    void add_comment(Node* parent) { add(parent, MyHTML_TAG__COMMENT); }

    void enter_noscript(const HtmlToken& token) { part_ = add_element(head_, token); }
    void enter_head() { part_ = head_; }
    void enter_body() { part_ = body_; }
    // For the tags `html`, `head` and `body`, whose elements are always there.
    void add_root_attributes(const HtmlToken& token);
    void share_attributes(Node* copy, const Node* original);

    std::size_t bytes() const { return bytes_; }

private:
    HtmlTree::ScannedNode* add(Node* parent, TagId tag);
    void* allocate(std::size_t bytes);
    std::string_view kept(std::string_view text);
    std::span<HtmlAttribute> kept(std::span<const HtmlAttribute> as_written);
    TagId unknown_tag(std::string_view name);

    myhtml_tree_t& tree_;
    std::pmr::memory_resource& storage_;
    const std::string_view page_;
    const PageMemory& memory_;
    std::size_t bytes_ = 0;
    std::size_t bytes_joined_ = 0;
    std::string scratch_;
    Node* html_;
    Node* head_;
    Node* body_;
    Node* part_;
};

}  // namespace weirline::stages
