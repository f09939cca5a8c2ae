#include "shape.hpp"

#include "secret_places.hpp"

#include <set>

namespace weirline::yaml {
namespace {

bool is_in_password(std::string_view url, std::size_t offset) {
    const std::size_t scheme_end = url.find("://");
    const std::size_t authority = scheme_end == std::string_view::npos ? 0 : scheme_end + 3;
    const std::size_t at_sign = url.substr(0, url.find('?', offset)).rfind('@');
    return at_sign != std::string_view::npos && offset >= authority && offset < at_sign &&
           url.find('/', authority) > offset && url.find(':', authority) < at_sign &&
           url.find(':', authority) < offset;
}

// Format 1 left out every ${name} in an option with secrets, or in a URL's query or password.
// Existing states and queues hold digests of this text, so it must never change.
std::string format_1_text(const Config& scalar, Secrecy secrecy) {
    if (scalar.faulty || secrecy == Secrecy::none) return scalar.text;
    std::string text;
    std::size_t copied = 0;
    for (const Config::Substitution& one : scalar.substitutions) {
        const bool is_left_out = secrecy != Secrecy::url_query_and_password ||
                                 is_in_query(scalar.text, one.offset) ||
                                 is_in_password(scalar.text, one.offset);
        if (one.length == 0 || !is_left_out) continue;
        if (one.offset > copied) text.append(scalar.text, copied, one.offset - copied);
        copied = std::max(copied, one.offset + one.length);
    }
    return text.append(scalar.text, copied);
}

Json format_1_json(const Config& config, Secrecy secrecy) {
    if (config.kind == Config::Kind::scalar) return format_1_text(config, secrecy);
    Json::Object children;
    for (const Config& child : config.children)
        children.push_back({child.key, format_1_json(child, secrecy)});
    return children;
}

// Control characters stand for the structure, so that no value is mistaken for it.
void flatten(const Config& config, detail::ShapeSetting& setting) {
    std::string& text = setting.text;
    if (config.kind == Config::Kind::scalar) {
        for (const Config::Substitution& one : config.substitutions)
            setting.spans.push_back({one.name, text.size() + one.offset, one.length});
        for (const Config::Substitution& one : config.secrets)
            setting.spans.push_back({one.name, text.size() + one.offset, one.length, true});
        text += config.text;
        return;
    }
    text += '\1';
    for (const Config& child : config.children) {
        text += child.key + '\2';
        flatten(child, setting);
        text += '\3';
    }
    text += '\4';
}

}  // namespace

detail::PipelineShape shape_of(const StageKind& kind, const StagePlan& stage, const Config& options,
                               const Config& shared) {
    detail::PipelineShape shape;
    const auto add_text = [&](const std::string& option, const std::string& text) {
        shape.add({stage.name, option, text, digest_of({text})});
    };
    const auto add_given = [&](const std::string& option, const Config* given, Secrecy secrecy) {
        if (given == nullptr) return;
        detail::ShapeSetting setting{stage.name, option, "",
                                     digest_of({to_json(format_1_json(*given, secrecy))})};
        flatten(*given, setting);
        shape.add(std::move(setting));
    };
    add_text("", kind.name);
    const std::set producers(stage.from.begin(), stage.from.end());
    add_text("from", to_json(Json::Array(producers.begin(), producers.end())));
    for (const char* key : {"when", "key", "version"}) add_given(key, shared.find(key), Secrecy::none);
    if (const Config* since = shared.find("since")) add_given("since", since->find("value"), Secrecy::none);
    for (const OptionInfo& option : kind.options) {
        if (!option.rules.may_change) add_given(option.name, options.find(option.name), option.rules.secrecy);
    }
    return shape;
}

}  // namespace weirline::yaml
