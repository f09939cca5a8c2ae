#include "find_secrets.hpp"

#include "secret_places.hpp"

#include <weirline/suggest.hpp>
#include <weirline/text.hpp>

#include <algorithm>

namespace weirline::yaml {
namespace {

using Part = Config::Substitution;

struct Scalar {
    Config* config;
    std::string_view key;  // The nearest above it.
    Secrecy secrecy;
};

void list_scalars(Config& config, std::string_view key, Secrecy secrecy, std::vector<Scalar>& scalars) {
    if (!config.key.empty()) key = config.key;
    if (config.kind == Config::Kind::scalar && !config.faulty) scalars.push_back({&config, key, secrecy});
    for (Config& child : config.children) list_scalars(child, key, secrecy, scalars);
}

void list_scalars_of_stage(Config& entry, const Registry& registry, std::vector<Scalar>& scalars) {
    for (Config& child : entry.children) {
        const auto kind = std::ranges::find(registry.kinds, child.key, &StageKind::name);
        if (kind == registry.kinds.end()) {
            list_scalars(child, "", Secrecy::none, scalars);
            continue;
        }
        for (Config& given : child.children) {
            const auto option = std::ranges::find(kind->options, given.key, &OptionInfo::name);
            list_scalars(given, "", option == kind->options.end() ? Secrecy::none : option->rules.secrecy,
                         scalars);
        }
    }
}

std::vector<Scalar> scalars_of(Config& root, const Registry& registry) {
    std::vector<Scalar> scalars;
    if (root.kind == Config::Kind::list) {
        for (Config& entry : root.children) list_scalars_of_stage(entry, registry, scalars);
    } else if (root.find("stages") == nullptr) {
        list_scalars_of_stage(root, registry, scalars);
    } else {
        for (Config& child : root.children) {
            if (child.key == "stages") {
                for (Config& entry : child.children) list_scalars_of_stage(entry, registry, scalars);
            } else if (child.key != "params" && child.key != "secrets") {
                list_scalars(child, "", Secrecy::none, scalars);
            }
        }
    }
    return scalars;
}

// A misspelt name would leave the real secret in the open, so it is an error.
std::set<std::string> listed_names(const Config* list, const Params& params, ConfigProblems& problems) {
    std::set<std::string> names;
    if (list == nullptr || list->kind == Config::Kind::null) return names;
    const std::vector<std::string> known = params.names();
    for (const Config& entry : list->kind == Config::Kind::list ? list->children : std::vector{*list}) {
        problems.attempt([&] {
            if (entry.kind != Config::Kind::scalar || entry.text.starts_with('$'))
                reject(entry, "a name without ${}, as in secrets: [HOOK_URL]");
            if (std::ranges::count(known, entry.text) == 0) {
                throw ConfigError(entry, R"("secrets" lists )" + in_quotes(entry.text) +
                                             ", which the file does not use" +
                                             did_you_mean(entry.text, known));
            }
            names.insert(entry.text);
        });
    }
    return names;
}

bool lies_in(const Part& inner, const Part& outer) {
    return outer.offset <= inner.offset && inner.offset + inner.length <= outer.offset + outer.length;
}

class SecretFinder {
public:
    SecretFinder(std::set<std::string> listed, Secrets& hidden)
        : names_(std::move(listed)), hidden_(hidden) {}

    // A name that stands in one place made for a secret is a secret everywhere.
    void learn_names(const Scalar& scalar) {
        for (const Part& place : secret_places(*scalar.config, scalar.key, scalar.secrecy)) {
            for (const Part& one : scalar.config->substitutions) {
                if (lies_in(one, place) && one.name != "shard") names_.insert(one.name);
            }
        }
    }

    void mark(const Scalar& scalar) {
        Config& config = *scalar.config;
        for (const Part& one : config.substitutions) {
            const std::string value = config.text.substr(one.offset, one.length);
            used_.insert(one.name);
            if (is_secret(one)) {
                config.secrets.push_back(one);
                const bool is_in_path = config.text.substr(0, one.offset).ends_with('/');
                hidden_.add(one.name, value, is_in_path ? Secrets::Kind::in_path : Secrets::Kind::secret);
            } else if (may_be_secret(one, scalar)) {
                hidden_.add(one.name, value, Secrets::Kind::possible);
            }
        }
        for (const Part& place : secret_places(config, scalar.key, scalar.secrecy)) mark_place(config, place);
    }

    // The command to run next repeats each --set, even of a param that no stage uses.
    void hide_if_unused(const Part& param, const std::string& value) {
        if (!used_.contains(param.name) && is_secret(param)) hidden_.add(param.name, value);
    }

private:
    bool is_secret(const Part& one) const {
        return names_.contains(one.name) || (!one.has_default && has_secret_word(one.name));
    }

    static bool may_be_secret(const Part& one, const Scalar& scalar) {
        if (scalar.secrecy == Secrecy::environment && has_secret_word(scalar.key)) return true;
        if (!one.is_from_environment || scalar.secrecy == Secrecy::none) return false;
        return scalar.secrecy != Secrecy::url_query_and_password ||
               is_in_query(scalar.config->text, one.offset);
    }

    void mark_place(Config& config, const Part& place) {
        const std::string value = config.text.substr(place.offset, place.length);
        if (value == "{{@key}}") return;  // An idempotency key.
        if (value.find("{{") != std::string::npos) {
            // A field gives the secret, and which field that is still counts as part of the pipeline.
            config.secrets.push_back({place.name, place.offset, 0});
            return;
        }
        config.secrets.push_back(place);
        if (std::ranges::any_of(config.substitutions, [&](const Part& one) { return lies_in(one, place); }))
            return;
        hidden_.add(place.name, value);
        // A server may quote the credentials of "Bearer …" without their scheme.
        if (ascii_lower(place.name).ends_with("authorization"))
            hidden_.add(place.name, value.substr(value.rfind(' ') + 1));
    }

    std::set<std::string> names_;
    std::set<std::string> used_;
    Secrets& hidden_;
};

}  // namespace

void find_secrets(Config& root, const Params& params, const Registry& registry, Secrets& hidden,
                  ConfigProblems& problems) {
    SecretFinder finder(listed_names(root.find("secrets"), params, problems), hidden);
    const std::vector<Scalar> scalars = scalars_of(root, registry);
    for (const Scalar& scalar : scalars) finder.learn_names(scalar);
    for (const Scalar& scalar : scalars) finder.mark(scalar);
    for (const auto& [name, value] : params.overrides())
        finder.hide_if_unused({.name = name, .has_default = params.has_default(name)}, value);
}

}  // namespace weirline::yaml
