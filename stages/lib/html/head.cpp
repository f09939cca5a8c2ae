#include "lib/html/head.hpp"

#include <weirline/text.hpp>

#include <glib.h>

namespace weirline::stages {
namespace {

// A base is parsed again for every link.
constexpr std::size_t longest_base = 2048;

// The credentials that a page was fetched with must not be copied into its links.
std::string without_credentials(std::string_view address) {
    std::string plain(address);
    if (const std::size_t slashes = plain.find("://"); slashes != std::string::npos) {
        const std::size_t start = slashes + 3;
        const std::size_t at = plain.rfind('@', plain.find_first_of("/?#", start));
        if (at != std::string::npos && at >= start) plain.erase(start, at + 1 - start);
    }
    return plain;
}

}  // namespace

PageHead read_head(const HtmlTree& tree, std::string_view address) {
    std::string_view base;
    std::string_view canonical;
    PageHead head;
    const auto enter = [&](HtmlTree::Node* node) {
        if (node->tag_id == MyHTML_TAG_BASE && base.empty()) base = HtmlTree::attribute(node, "href");
        if (node->tag_id == MyHTML_TAG_LINK) {
            const std::string relation = ascii_lower(HtmlTree::attribute(node, "rel"));
            if (relation == "canonical") canonical = HtmlTree::attribute(node, "href");
            head.is_in_sequence |=
                relation == "prev" || relation == "next" || relation == "up" || relation == "index";
        }
        if (node->tag_id == MyHTML_TAG_META) {
            const std::string_view property = HtmlTree::attribute(node, "property");
            if (property == "og:title") head.shared_title = HtmlTree::attribute(node, "content");
            if (property == "og:site_name") head.site_name = HtmlTree::attribute(node, "content");
            head.is_dated |= property == "article:published_time";
            head.is_product |=
                property == "og:type" && HtmlTree::attribute(node, "content").starts_with("product");
            if (property == "og:url" && canonical.empty()) canonical = HtmlTree::attribute(node, "content");
        }
        // Stray markup ends the head early, and the rest of it lands at the top of the body.
        return node->tag_id == MyHTML_TAG_HTML || node->tag_id == MyHTML_TAG_HEAD ||
               node->tag_id == MyHTML_TAG_BODY;
    };
    walk_html(tree.root(), enter, [](HtmlTree::Node*) {});

    head.base = without_credentials(address);
    if (!base.empty()) head.base = resolve_link(head.base, base);
    if (head.base.size() > longest_base) head.base.clear();
    head.host = host_of_link(host_of_link(canonical).empty() ? head.base : canonical);
    return head;
}

std::string resolve_link(const std::string& base, std::string_view link) {
    std::string given(trim(link));
    std::erase_if(given, [](char byte) { return byte == '\t' || byte == '\n' || byte == '\r'; });
    if (base.empty() || given.size() > 4 * longest_base) return given;
    const auto flags = static_cast<GUriFlags>(G_URI_FLAGS_ENCODED | G_URI_FLAGS_PARSE_RELAXED);
    const Handle<char, g_free> resolved(g_uri_resolve_relative(base.c_str(), given.c_str(), flags, nullptr));
    // The base shows a secret as ${name}, which must not become part of the document's text.
    return resolved && std::string_view(resolved.get()).find("${") == std::string_view::npos ? resolved.get()
                                                                                             : given;
}

std::string_view host_of_link(std::string_view link) {
    for (const std::string_view scheme : {"https://", "http://", "//"}) {
        if (!link.starts_with(scheme)) continue;
        link.remove_prefix(scheme.size());
        if (link.starts_with("www.")) link.remove_prefix(4);
        return link.substr(0, link.find_first_of("/?#:"));
    }
    return {};
}

}  // namespace weirline::stages
