// The JSON Schema, from the same declarations that the loader reads with. It checks keys and choices, and
// leaves the meaning of values to the loader.

#include "shared_keys.hpp"

#include <weirline/text.hpp>

#include <algorithm>

namespace weirline {
namespace {

Json::Object map_schema(const std::vector<OptionInfo>& options, Json::Object properties = {});

Json one_of_words(const std::vector<std::string>& words) {
    return Json::Object{{"enum", Json::Array(words.begin(), words.end())}};
}

Json::Object value_schema(const OptionInfo& option) {
    const std::vector<OptionInfo> keys = keys_below(option);
    Json::Object schema = keys.empty() ? Json::Object() : map_schema(keys);
    schema.insert(
        schema.begin(),
        {"description",
         option.help + (option.default_text.empty() ? "" : " Default: " + option.default_text + ".")});
    const Json param = Json::Object{{"type", "string"}, {"pattern", R"(\$\{)"}};
    if (!option.choices.empty()) {
        schema.push_back({"anyOf", Json::Array{one_of_words(option.choices), param}});
    } else if (!option.json_type.empty()) {
        // The loader also takes "yes", or a number in quotes.
        schema.push_back({"type", Json::Array{std::string(option.json_type), "string"}});
    }
    return schema;
}

// `properties` take the place of the options of the same names.
Json::Object map_schema(const std::vector<OptionInfo>& options, Json::Object properties) {
    Json::Array needed;
    for (const OptionInfo& option : options) {
        if (option.rules.required) needed.emplace_back(option.name);
        if (std::ranges::count(properties, option.name, &Json::Member::name) == 0)
            properties.push_back({option.name, value_schema(option)});
    }
    Json::Object schema{{"properties", std::move(properties)}, {"additionalProperties", false}};
    if (!needed.empty()) schema.push_back({"required", std::move(needed)});
    return schema;
}

Json stage_schema(const Registry& registry) {
    Json::Object kinds;
    Json::Array forms;
    std::vector<std::string> names;
    for (const StageKind& kind : registry.kinds) {
        Json::Object options = map_schema(kind.options);
        options.push_back({"description", kind.summary});
        options.push_back({"type", Json::Array{"object", "null"}});
        kinds.push_back({names.emplace_back(kind.name), std::move(options)});
        forms.emplace_back(Json::Object{{"type", "object"}, {"required", Json::Array{kind.name}}});
    }
    forms.push_back(one_of_words(names));
    Json::Object schema = map_schema(yaml::stage_keys().info(), std::move(kinds));
    schema.push_back({"oneOf", std::move(forms)});
    return schema;
}

}  // namespace

Json pipeline_schema(const Registry& registry) {
    const OptionInfo limit{
        .name = "limit",
        .help = "A limit that stages share.",
        .rules = {},
        .try_reading = [&](const Config& config) { yaml::read_limit(config, registry, {}); }};
    Json::Object schema =
        map_schema(yaml::file_keys(registry).info(),
                   {{"stages", Json::Object{{"type", "array"}, {"items", stage_schema(registry)}}},
                    {"limits", Json::Object{{"additionalProperties", value_schema(limit)}}}});
    schema.insert(schema.begin(), {{"$schema", "http://json-schema.org/draft-07/schema#"},
                                   {"title", "A weirline pipeline"},
                                   {"type", "object"},
                                   {"patternProperties", Json::Object{{"^x-", Json::Object()}}}});
    return schema;
}

}  // namespace weirline
