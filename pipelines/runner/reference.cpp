// The kinds and their options, for a terminal or as the manual's page.

#include "commands.hpp"
#include "formatting.hpp"

#include <weirline/suggest.hpp>

#include <fmt/format.h>

namespace weirline::runner {
namespace {

struct Entry {
    std::string name;
    std::string meaning;
    std::string preset;
};

void list_options(const std::vector<OptionInfo>& options, const std::string& prefix,
                  std::vector<Entry>& entries) {
    for (const OptionInfo& option : options) {
        std::string meaning = option.help;
        if (!option.choices.empty())
            meaning = fmt::format("`{}`. {}", fmt::join(option.choices, "`, `"), meaning);
        const std::string preset = option.default_text.empty() ? "" : "`" + option.default_text + "`";
        entries.push_back({prefix + option.name, meaning, option.rules.required ? "required" : preset});
        list_options(keys_below(option), prefix + option.name + ".", entries);
    }
}

std::vector<Entry> entries_of(const StageKind& kind) {
    std::vector<Entry> entries;
    list_options(kind.options, "", entries);
    return entries;
}

}  // namespace

std::string describe_kinds(const Registry& registry, const std::string& name) {
    constexpr std::size_t indent = 16;
    const auto row = [](const std::string& term, const std::string& text) {
        return fmt::format("  {:<{}} {}", term, indent - 3, wrapped(text, indent));
    };
    std::string text;
    std::vector<std::string> names;
    for (const StageKind& kind : registry.kinds) {
        if (name.empty()) text += row(kind.name, kind.summary);
        if (names.emplace_back(kind.name) != name) continue;
        text = wrapped(kind.name + ": " + kind.summary, 0) + '\n';
        for (const auto& [option, meaning, preset] : entries_of(kind))
            text += row(option, meaning + (preset.empty()         ? ""
                                           : preset == "required" ? " Required."
                                                                  : " Default: " + preset + "."));
        return text;
    }
    if (name.empty()) return text + "\n\"weirline stages KIND\" lists a kind's options.\n";
    throw std::invalid_argument("no kind of stage is named " + in_quotes(name) + did_you_mean(name, names));
}

std::string reference_page(const Registry& registry) {
    std::string page =
        "# Stages\n\nThis page is the output of `weirline stages --markdown`. The "
        "[manual](../README.md#reference) says more of each\nkind, and [Pipeline "
        "files](pipeline-files.md#keys-of-every-stage) has the keys that all stages share.\n";
    for (const StageKind& kind : registry.kinds) {
        page += fmt::format("\n## {}\n\n{}\n\n| Option | Meaning | Default |\n|---|---|---|\n", kind.name,
                            kind.summary);
        for (const auto& [option, meaning, preset] : entries_of(kind))
            page += fmt::format("| `{}` | {} | {} |\n", option, meaning, preset);
    }
    return page;
}

}  // namespace weirline::runner
