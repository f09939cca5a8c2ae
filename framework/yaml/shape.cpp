#include "shape.hpp"

#include "params.hpp"

#include <set>

namespace weirline::yaml {
namespace {

Json as_json(const Config& config, Secrecy secrecy) {
    if (config.kind == Config::Kind::scalar) return without_secrets(config, secrecy);
    Json::Object children;
    for (const Config& child : config.children) children.push_back({child.key, as_json(child, secrecy)});
    return children;
}

detail::Digest digest_of(const Config& config, Secrecy secrecy) {
    return detail::digest_of({to_json(as_json(config, secrecy))});
}

}  // namespace

std::map<std::string, detail::Digest> shape_of(const StageKind& kind, const StagePlan& stage,
                                               const Config& options, const Config& shared) {
    std::map<std::string, detail::Digest> shape;
    shape[stage.name] = detail::digest_of({kind.name});
    const std::set producers(stage.from.begin(), stage.from.end());
    shape[stage.name + ".from"] =
        detail::digest_of({to_json(Json::Array(producers.begin(), producers.end()))});
    for (const char* key : {"when", "key", "version"}) {
        if (const Config* given = shared.find(key))
            shape[stage.name + "." + key] = digest_of(*given, Secrecy::none);
    }
    for (const OptionInfo& option : kind.options) {
        const Config* given = options.find(option.name);
        if (given != nullptr && !option.rules.may_change)
            shape[stage.name + "." + option.name] = digest_of(*given, option.rules.secrecy);
    }
    return shape;
}

}  // namespace weirline::yaml
