#include "pipeline_shape.hpp"

#include "stored_setting.hpp"

#include <weirline/suggest.hpp>

#include <algorithm>

namespace weirline::detail {
namespace {

using StoredShape = std::map<std::string, std::string>;

bool may_always_change(std::string_view option) {
    return option == "append" || option == "prune" || option == "refresh";
}

// A stage's name may have dots too, but only a stage has a "from".
ShapeChange place_of(const std::string& name, const StoredShape& earlier) {
    const std::size_t dot = name.rfind('.');
    if (dot == std::string::npos || earlier.contains(name + ".from")) return {name, "", ""};
    return {name.substr(0, dot), name.substr(dot + 1), ""};
}

bool matches_with_secrets(const StoredSetting& stored, ShapeSetting setting,
                          const std::vector<std::string>& names) {
    for (ShapeSetting::Span& span : setting.spans)
        span.is_secret = span.is_secret || std::ranges::count(names, span.name) > 0;
    return stored.matches(setting);
}

// The names that `secrets` would have to list for the change to pass. Empty if the file's own text changed.
std::vector<std::string> changed_params(const StoredSetting& stored, const ShapeSetting& setting) {
    std::vector<std::string> names;
    for (const ShapeSetting::Span& span : setting.spans) {
        if (!span.is_secret && std::ranges::count(names, span.name) == 0) names.push_back(span.name);
    }
    if (!matches_with_secrets(stored, setting, names)) return {};
    for (std::size_t index = names.size(); index-- > 0;) {
        std::vector<std::string> fewer = names;
        fewer.erase(fewer.begin() + static_cast<std::ptrdiff_t>(index));
        if (matches_with_secrets(stored, setting, fewer)) names = std::move(fewer);
    }
    return names;
}

// Empty if the setting is as it was.
std::string describe_change(const std::string& bytes, const ShapeSetting& setting, int state_format) {
    if (state_format == 1) return bytes == bytes_of(setting.format_1_digest) ? "" : "was changed";
    const StoredSetting stored = StoredSetting::parse(bytes);
    if (stored.matches(setting)) return "";
    std::string params;
    for (const std::string& name : changed_params(stored, setting))
        params += (params.empty() ? "${" : " and ${") + name + "}";
    if (params.empty()) return "was changed";
    return "was changed (by " + params + R"(; "secrets" can list a name whose value is free to change))";
}

}  // namespace

void PipelineShape::add(ShapeSetting setting) {
    if (may_always_change(setting.option)) return;
    std::string name = setting.option.empty() ? setting.stage : setting.stage + "." + setting.option;
    settings_.insert_or_assign(std::move(name), std::move(setting));
}

void PipelineShape::merge(const PipelineShape& other) {
    settings_.insert(other.settings_.begin(), other.settings_.end());
}

StoredShape PipelineShape::stored() const {
    StoredShape all;
    for (const auto& [name, setting] : settings_) all[name] = StoredSetting::of(setting).bytes();
    return all;
}

std::vector<ShapeChange> PipelineShape::changes_since(const StoredShape& earlier, int state_format) const {
    std::vector<ShapeChange> changes;
    // A stage that came or went is one change, however many options it has.
    const auto add_change = [&](const std::string& name, ShapeChange change, const std::string& what) {
        if (!change.option.empty() && !(earlier.contains(change.stage) && settings_.contains(change.stage)))
            return;
        change.description = in_quotes(name) + " " + what;
        changes.push_back(std::move(change));
    };
    for (const auto& [name, bytes] : earlier) {
        const auto now = settings_.find(name);
        if (now == settings_.end()) {
            const ShapeChange place = place_of(name, earlier);
            if (!may_always_change(place.option)) add_change(name, place, "was removed");
        } else if (const std::string what = describe_change(bytes, now->second, state_format);
                   !what.empty()) {
            add_change(name, {now->second.stage, now->second.option, ""}, what);
        }
    }
    for (const auto& [name, setting] : settings_) {
        if (!earlier.contains(name)) add_change(name, {setting.stage, setting.option, ""}, "was added");
    }
    return changes;
}

Digest PipelineShape::fingerprint(Digest so_far) const {
    for (const auto& [name, setting] : settings_)
        so_far = digest_of({bytes_of(so_far), name, bytes_of(setting.format_1_digest)});
    return so_far;
}

}  // namespace weirline::detail
