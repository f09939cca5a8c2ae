#include "lib/html/look.hpp"

#include "lib/html/tags.hpp"

#include <weirline/text.hpp>

#include <algorithm>
#include <utility>

namespace weirline::stages {
namespace {

bool is_any_of(std::string_view word, std::initializer_list<std::string_view> words) {
    return std::ranges::any_of(words, [&](std::string_view one) { return same_name(word, one); });
}

}  // namespace

Look Look::of_tag(myhtml_tag_id_t tag) {
    Look look;
    if (tag == MyHTML_TAG_SUP) look.add(raised);
    if (tag == MyHTML_TAG_SUB) look.add(lowered);
    if (tag == MyHTML_TAG_S || tag == MyHTML_TAG_DEL || tag == MyHTML_TAG_STRIKE) look.add(struck);
    if (tag == MyHTML_TAG_RT) look.add(ruby);
    if (tag == MyHTML_TAG_DIALOG || is_never_seen(tag)) look.add(hidden);
    return look;
}

Look Look::on_tag(myhtml_tag_id_t tag) const {
    // Pages hide these until a script has run.
    if (tag == MyHTML_TAG_HTML || tag == MyHTML_TAG_BODY) return {};
    const TagTable::Facts& facts = TagTable::shared()[tag < MyHTML_TAG_LAST_ENTRY ? tag : TagId{}];
    Look look = facts.look;
    if (tag == MyHTML_TAG_DIALOG && has(open)) look.remove(hidden);
    look.add(flags_);
    // Only what is within a line can be raised, and only the order of a table's parts lays them out.
    if (facts.gap != Gap::none) look.remove(raised | lowered | block);
    if (tag == MyHTML_TAG_TBODY || tag == MyHTML_TAG_THEAD || tag == MyHTML_TAG_TFOOT || tag == MyHTML_TAG_BR)
        look.remove(raised | lowered | block);
    if (look.has(raised)) look.remove(lowered);
    return look;
}

void LookReader::add(std::string_view lower_name, std::string_view value) {
    if (lower_name == "hidden") {
        if (!std::exchange(has_hidden_attribute_, true) && value != "until-found" && !is_display_final_)
            look_.add(Look::hidden);
        is_display_final_ |= look_.has(Look::hidden);
    } else if (lower_name == "popover") {
        look_.add(Look::hidden);
    } else if (lower_name == "open") {
        look_.add(Look::open);
    } else if (lower_name == "aria-hidden") {
        if (value == "true") look_.add(Look::decorative);
    } else if (lower_name == "style" && !std::exchange(has_style_, true)) {
        while (!value.empty()) {
            const std::string_view declaration = value.substr(0, value.find(';'));
            value.remove_prefix(std::min(declaration.size() + 1, value.size()));
            if (const std::size_t colon = declaration.find(':'); colon != std::string_view::npos)
                declare(trim(declaration.substr(0, colon)), declaration.substr(colon + 1));
        }
    }
}

// Of two declarations of one property the later stands.
void LookReader::declare(std::string_view property, std::string_view value) {
    const auto word = [&] { return trim(value.substr(0, value.find('!'))); };
    if (same_name(property, "display") && !is_display_final_) {
        is_display_final_ = value.find('!') != std::string_view::npos;
        look_.remove(Look::hidden | Look::block);
        if (same_name(word(), "none")) look_.add(Look::hidden);
        if (is_any_of(word(), {"block", "flex", "grid", "list-item", "table", "table-row", "table-cell"}))
            look_.add(Look::block);
    } else if (same_name(property, "visibility")) {
        look_.remove(Look::invisible | Look::visible);
        if (is_any_of(word(), {"hidden", "collapse"})) look_.add(Look::invisible);
        if (is_any_of(word(), {"visible", "initial"})) look_.add(Look::visible);
    } else if (same_name(property, "vertical-align")) {
        look_.remove(Look::raised | Look::lowered);
        if (same_name(word(), "super")) look_.add(Look::raised);
        if (same_name(word(), "sub")) look_.add(Look::lowered);
    } else if (is_any_of(property, {"text-decoration", "text-decoration-line"})) {
        look_.remove(Look::struck);
        if (ascii_lower(value).find("line-through") != std::string::npos) look_.add(Look::struck);
    }
}

Look read_look(const HtmlTree::Node* element) {
    LookReader reader;
    HtmlTree::each_attribute(element, [&](std::string_view name, std::string_view value) {
        if (LookReader::may_include(name)) reader.add(name, value);
    });
    return reader.look().on_tag(element->tag_id);
}

}  // namespace weirline::stages
