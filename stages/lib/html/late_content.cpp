#include "lib/html/late_content.hpp"

#include <unordered_map>
#include <utility>

namespace weirline::stages {
namespace {

using Node = HtmlTree::Node;

// React's ids end in a letter for the role, a colon and a number: "B:0".
bool has_role(std::string_view id, std::string_view roles) {
    const std::size_t colon = id.rfind(':');
    return colon != std::string_view::npos && colon > 0 &&
           roles.find(id[colon - 1]) != std::string_view::npos;
}

// Takes a quoted argument, and the comma after it, off `rest`.
std::string_view take_argument(std::string_view& rest) {
    constexpr std::size_t longest = 200;
    const std::size_t end =
        rest.starts_with('"') ? rest.substr(0, longest).find('"', 1) : std::string_view::npos;
    if (end == std::string_view::npos) return {};
    const std::string_view argument = rest.substr(1, end - 1);
    rest.remove_prefix(std::min(rest.find_first_not_of(", ", end + 1), rest.size()));
    return argument;
}

// A fallback runs from its template to the comment "/$", and may hold other such pairs.
void remove_fallback(Node* marker) {
    std::size_t depth = 0;
    while (Node* node = marker->next) {
        const std::string_view comment = node->tag_id == MyHTML_TAG__COMMENT ? HtmlTree::text_of(node) : "";
        if (comment.starts_with('$')) ++depth;
        if (comment == "/$" && depth-- == 0) return;
        HtmlTree::remove(node);
    }
}

bool is_inside(const Node* inner, const Node* outer) {
    for (std::size_t depth = 0; inner != nullptr && inner != outer; inner = inner->parent) {
        if (++depth > 2 * deepest_html) refuse_deep_html();
    }
    return inner != nullptr;
}

void move_children_before(Node* from, Node* place) {
    while (Node* child = from->child) {
        HtmlTree::remove(child);
        myhtml_node_insert_before(place, child);
    }
}

}  // namespace

bool moves_content(std::string_view id, std::string_view shadow_root_mode) {
    return has_role(id, "BP") || !shadow_root_mode.empty();
}

void place_streamed_content(const HtmlTree& tree) {
    std::unordered_map<std::string_view, Node*> by_id;
    HtmlNodes scripts;
    const auto enter = [&](Node* node) {
        if (node->tag_id == MyHTML_TAG_SCRIPT && node->child != nullptr) scripts.push_back(node->child);
        const std::string_view id = HtmlTree::attribute(node, "id");
        if (has_role(id, node->tag_id == MyHTML_TAG_TEMPLATE ? "BP" : "S")) by_id.emplace(id, node);
        return true;
    };
    walk_html(tree.root(), enter, [](Node*) {});

    // $RC and $RR complete a boundary from a segment, and $RS puts a segment in a placeholder.
    for (Node* script : scripts) {
        std::string_view rest = HtmlTree::text_of(script);
        for (std::size_t call = 0; (call = rest.find("$R")) != std::string_view::npos;) {
            rest.remove_prefix(call + 2);
            const bool is_boundary = rest.starts_with("C(") || rest.starts_with("R(");
            if (!is_boundary && !rest.starts_with("S(")) continue;
            rest.remove_prefix(2);
            const auto first = by_id.extract(take_argument(rest));
            const auto second = by_id.extract(take_argument(rest));
            if (!first || !second) continue;
            Node* const marker = (is_boundary ? first : second).mapped();
            Node* const segment = (is_boundary ? second : first).mapped();
            if (marker->parent == nullptr || is_inside(marker, segment)) continue;
            if (is_boundary) remove_fallback(marker);
            move_children_before(segment, marker);
        }
    }
}

void attach_shadow_root(Node* root) {
    std::unordered_map<std::string_view, Node*> slots;
    const auto enter = [&](Node* node) {
        if (HtmlTree::name_of(node) == "slot") slots.emplace(HtmlTree::attribute(node, "name"), node);
        return node->tag_id != MyHTML_TAG_TEMPLATE;
    };
    walk_html(root, enter, [](Node*) {});

    // A child without a slot is not shown, and nor is what a filled slot held.
    std::unordered_map<Node*, HtmlNodes> assigned;
    Node* const host = root->parent;
    for (Node* next = host->child; next != nullptr;) {
        Node* const child = std::exchange(next, next->next);
        if (child == root) continue;
        const auto slot = slots.find(HtmlTree::attribute(child, "slot"));
        if (slot != slots.end() && child->tag_id != MyHTML_TAG__COMMENT)
            assigned[slot->second].push_back(child);
        HtmlTree::remove(child);
    }
    for (const auto& [name, slot] : slots) slot->tag_id = MyHTML_TAG_SPAN;
    // NOLINTNEXTLINE(bugprone-nondeterministic-pointer-iteration-order): each slot is filled by itself
    for (const auto& [slot, children] : assigned) {
        while (slot->child != nullptr) HtmlTree::remove(slot->child);
        for (Node* child : children) myhtml_node_append_child(slot, child);
    }
    root->tag_id = MyHTML_TAG_SPAN;
}

}  // namespace weirline::stages
