#include "commands.hpp"

#include <weirline/suggest.hpp>

#include <map>

namespace weirline::runner {
namespace {

const std::map<std::string, std::string_view>& ready_pipelines() {
    static const std::map<std::string, std::string_view> files{
#include "ready_pipelines.inc"
    };
    return files;
}

}  // namespace

std::vector<std::string> starting_file_names() {
    std::vector<std::string> names;
    for (const auto& file : ready_pipelines()) names.push_back(file.first);
    return names;
}

std::string_view starting_file(const std::string& name) {
    if (const auto found = ready_pipelines().find(name); found != ready_pipelines().end())
        return found->second;
    const std::string hint = did_you_mean(name, starting_file_names());
    throw std::invalid_argument("no template is named " + in_quotes(name) +
                                (hint.empty() ? R"(; "weirline init --help" lists them)" : hint));
}

}  // namespace weirline::runner
