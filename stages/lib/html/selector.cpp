#include "lib/html/selector.hpp"

#include <weirline/suggest.hpp>
#include <weirline/text.hpp>

#include <mycss/mycss.h>
#include <mycss/selectors/init.h>
#include <mycss/selectors/value.h>

#include <algorithm>

namespace weirline::stages {
namespace {

using Relation = SelectorStep::Relation;
using Test = SelectorStep::Test;
using Match = SelectorStep::Match;

constexpr std::size_t longest_selector = 4096;
constexpr const char* malformed = "is not a valid CSS selector";
constexpr const char* unsupported =
    "uses a pseudo-class or pseudo-element other than :not(), :has(), :matches() and those of position, such "
    "as "
    ":first-child and :nth-of-type()";

std::vector<SelectorChain> chains_of(const mycss_selectors_list_t* list, bool relative = false);

std::string string_of(const mycore_string_t* text) {
    if (text == nullptr) throw std::invalid_argument(malformed);
    return {text->data, text->length};
}

Relation relation_of(mycss_selectors_combinator_t combinator) {
    switch (combinator) {
        case MyCSS_SELECTORS_COMBINATOR_UNDEF: return Relation::same;
        case MyCSS_SELECTORS_COMBINATOR_DESCENDANT: return Relation::descendant;
        case MyCSS_SELECTORS_COMBINATOR_CHILD: return Relation::child;
        case MyCSS_SELECTORS_COMBINATOR_NEXT_SIBLING: return Relation::next_sibling;
        case MyCSS_SELECTORS_COMBINATOR_FOLLOWING_SIBLING: return Relation::later_sibling;
        default: throw std::invalid_argument(malformed);
    }
}

void read_attribute(const mycss_selectors_entry_t& entry, SelectorStep& step) {
    step.test = Test::attribute;
    if (entry.type != MyCSS_SELECTORS_TYPE_ATTRIBUTE) {
        const bool is_id = entry.type == MyCSS_SELECTORS_TYPE_ID;
        step.name = is_id ? "id" : "class";
        step.match = is_id ? Match::equal : Match::word;
        step.value = string_of(entry.key);
        return;
    }
    step.name = ascii_lower(string_of(entry.key));
    const auto* wanted = static_cast<const mycss_selectors_object_attribute_t*>(entry.value);
    if (wanted == nullptr) return;
    // Both enumerations list the operators in the same order.
    step.match = static_cast<Match>(static_cast<int>(Match::equal) + wanted->match);
    step.ignore_case = wanted->mod == MyCSS_SELECTORS_MOD_I;
    step.value = step.ignore_case ? ascii_lower(string_of(wanted->value)) : string_of(wanted->value);
}

void read_pseudo_class(const mycss_selectors_entry_t& entry, SelectorStep& step) {
    step.test = Test::position;
    switch (entry.sub_type) {
        case MyCSS_SELECTORS_SUB_TYPE_PSEUDO_CLASS_FIRST_CHILD: break;
        case MyCSS_SELECTORS_SUB_TYPE_PSEUDO_CLASS_LAST_CHILD: step.from_end = true; break;
        case MyCSS_SELECTORS_SUB_TYPE_PSEUDO_CLASS_FIRST_OF_TYPE: step.of_type = true; break;
        case MyCSS_SELECTORS_SUB_TYPE_PSEUDO_CLASS_LAST_OF_TYPE: step.from_end = step.of_type = true; break;
        default: throw std::invalid_argument(unsupported);
    }
}

void read_function(const mycss_selectors_entry_t& entry, SelectorStep& step) {
    step.test = Test::position;
    switch (entry.sub_type) {
        case MyCSS_SELECTORS_SUB_TYPE_PSEUDO_CLASS_FUNCTION_NOT: step.test = Test::none_of; break;
        case MyCSS_SELECTORS_SUB_TYPE_PSEUDO_CLASS_FUNCTION_MATCHES: step.test = Test::any_of; break;
        case MyCSS_SELECTORS_SUB_TYPE_PSEUDO_CLASS_FUNCTION_HAS: step.test = Test::has; break;
        case MyCSS_SELECTORS_SUB_TYPE_PSEUDO_CLASS_FUNCTION_NTH_CHILD: break;
        case MyCSS_SELECTORS_SUB_TYPE_PSEUDO_CLASS_FUNCTION_NTH_LAST_CHILD: step.from_end = true; break;
        case MyCSS_SELECTORS_SUB_TYPE_PSEUDO_CLASS_FUNCTION_NTH_OF_TYPE: step.of_type = true; break;
        case MyCSS_SELECTORS_SUB_TYPE_PSEUDO_CLASS_FUNCTION_NTH_LAST_OF_TYPE:
            step.from_end = step.of_type = true;
            break;
        default: throw std::invalid_argument(unsupported);
    }
    if (step.test != Test::position) {
        step.arguments =
            chains_of(static_cast<const mycss_selectors_list_t*>(entry.value), step.test == Test::has);
        return;
    }
    const auto* formula = static_cast<const mycss_an_plus_b_entry_t*>(entry.value);
    if (formula == nullptr || formula->is_broken || formula->of != nullptr)
        throw std::invalid_argument(malformed);
    constexpr long largest = 1L << 40;
    step.stride = std::clamp(formula->a, -largest, largest);
    step.offset = std::clamp(formula->b, -largest, largest);
}

SelectorStep step_of(const mycss_selectors_entry_t& entry) {
    SelectorStep step;
    step.relation = relation_of(entry.combinator);
    switch (entry.type) {
        case MyCSS_SELECTORS_TYPE_ELEMENT:
            step.name = ascii_lower(string_of(entry.key));
            step.test = step.name == "*" ? Test::any : Test::tag;
            break;
        case MyCSS_SELECTORS_TYPE_ID:
        case MyCSS_SELECTORS_TYPE_CLASS:
        case MyCSS_SELECTORS_TYPE_ATTRIBUTE: read_attribute(entry, step); break;
        case MyCSS_SELECTORS_TYPE_PSEUDO_CLASS: read_pseudo_class(entry, step); break;
        case MyCSS_SELECTORS_TYPE_PSEUDO_CLASS_FUNCTION: read_function(entry, step); break;
        case MyCSS_SELECTORS_TYPE_UNDEF: throw std::invalid_argument(malformed);
        default: throw std::invalid_argument(unsupported);
    }
    if ((entry.flags & MyCSS_SELECTORS_FLAGS_SELECTOR_BAD) != 0) throw std::invalid_argument(malformed);
    return step;
}

// Only a `relative` chain, as in :has(), may begin with a combinator.
std::vector<SelectorChain> chains_of(const mycss_selectors_list_t* list, bool relative) {
    if (list == nullptr || list->entries_list_length == 0) throw std::invalid_argument(malformed);
    std::vector<SelectorChain> chains(list->entries_list_length);
    for (std::size_t index = 0; index < chains.size(); ++index) {
        SelectorChain& chain = chains[index];
        for (const auto* entry = list->entries_list[index].entry; entry != nullptr; entry = entry->next)
            chain.push_back(step_of(*entry));
        if (chain.empty() || (!relative && chain.front().relation != Relation::same))
            throw std::invalid_argument(malformed);
        if (relative && chain.front().relation == Relation::same)
            chain.front().relation = Relation::descendant;
    }
    if ((list->flags & MyCSS_SELECTORS_FLAGS_SELECTOR_BAD) != 0) throw std::invalid_argument(malformed);
    return chains;
}

// The parser forgives a selector that breaks off, as a style sheet's may at the end of its file.
bool is_complete(std::string_view text) {
    std::string open;
    char last = ',';
    for (std::size_t at = 0; at < text.size(); ++at) {
        const char byte = text[at];
        const bool quoted = open.ends_with('"') || open.ends_with('\'');
        if (!is_ascii_space(byte)) last = byte;
        if (byte == '\\') {
            if (++at == text.size()) return false;
        } else if (open.ends_with(byte)) {
            open.pop_back();
        } else if (!quoted && (byte == '(' || byte == '[' || byte == '"' || byte == '\'')) {
            open += byte == '(' ? ')' : byte == '[' ? ']' : byte;
        } else if (!quoted && std::string_view(")]{};").find(byte) != std::string_view::npos) {
            return false;
        }
    }
    return open.empty() && std::string_view(",>+~").find(last) == std::string_view::npos;
}

void destroy_parser(mycss_t* parser) { mycss_destroy(parser, true); }
void destroy_entry(mycss_entry_t* entry) { mycss_entry_destroy(entry, true); }

std::vector<SelectorChain> parse(std::string_view text) {
    if (!is_complete(text)) throw std::invalid_argument(malformed);
    const Handle<mycss_t, destroy_parser> parser(mycss_create());
    if (mycss_init(parser.get()) != MyCSS_STATUS_OK) throw std::bad_alloc();
    // It owns all that the parser makes.
    const Handle<mycss_entry_t, destroy_entry> entry(mycss_entry_create());
    if (mycss_entry_init(parser.get(), entry.get()) != MyCSS_STATUS_OK) throw std::bad_alloc();
    mystatus_t status = MyCSS_STATUS_OK;
    const mycss_selectors_list_t* list = mycss_selectors_parse(
        mycss_entry_selectors(entry.get()), MyENCODING_UTF_8, text.data(), text.size(), &status);
    return chains_of(status == MyCSS_STATUS_OK ? list : nullptr);
}

}  // namespace

void read_config(const Config& config, Selector& selector) {
    if (config.kind != Config::Kind::scalar)
        reject(config, "a CSS selector, in quotes if it begins with # or [");
    read_config(config, selector.text);
    if (selector.text.size() > longest_selector)
        throw ConfigError(config,
                          "a selector may have at most " + std::to_string(longest_selector) + " bytes");
    try {
        selector.alternatives = parse(trim(selector.text));
    } catch (const std::invalid_argument& fault) {
        throw ConfigError(config, in_quotes(selector.text) + " " + fault.what());
    }
}

}  // namespace weirline::stages
