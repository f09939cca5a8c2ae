#include "paths.hpp"

#include "slips.hpp"

#include <weirline/suggest.hpp>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <set>

namespace weirline::yaml {
namespace {

namespace fs = std::filesystem;

bool names_path(std::string_view key) {
    return key == "path" || key == "cache" || key == "credentials" || key == "tokenizer" ||
           key.ends_with("_file");
}

std::string resolved(const std::string& path) {
    if (path == "-" || path == "/dev/stdout") return "-";
    std::error_code problem;
    const fs::path real = fs::weakly_canonical(fs::absolute(path, problem), problem);
    return problem ? path : (real.has_filename() ? real : real.parent_path()).string();
}

}  // namespace

void prepare_path(Config& path, ConfigProblems& problems) {
    if (const std::string name = bare_variable_at(path.text, 0); !name.empty()) {
        problems.add(path.position,
                     "write ${" + name + "} for the variable, or ./$" + name + " for that name");
        return;
    }
    if (path.text != "~" && !path.text.starts_with("~/")) return;
    const char* variable = std::getenv("HOME");
    const std::string home = variable == nullptr ? "" : variable;
    if (home.empty()) return problems.add(path.position, R"("~" stands for $HOME, which is not set)");
    path.text.replace(0, 1, home);
    for (auto* parts : {&path.substitutions, &path.secrets}) {
        for (Config::Substitution& part : *parts) {
            if (part.offset > 0 || part.length > 0)
                (part.offset == 0 ? part.length : part.offset) += home.size() - 1;
        }
    }
}

void prepare_paths(Config& options, ConfigProblems& problems) {
    for (Config& option : options.children) {
        if (!names_path(option.key)) continue;
        prepare_path(option, problems);
        prepare_paths(option, problems);
    }
}

std::vector<std::string> check_files(const std::string& pipeline_path, const std::vector<LoadedStage>& stages,
                                     std::vector<StageDraft::Path> outputs, ConfigProblems& problems) {
    std::vector<std::string> inputs{resolved(pipeline_path)};
    for (const LoadedStage& stage : stages) {
        outputs.insert(outputs.end(), stage.outputs.begin(), stage.outputs.end());
        for (const auto& [path, position, is_database, names_shard] : stage.inputs) {
            if (path == "-" && std::ranges::count(inputs, "") > 0)
                problems.add(position, "only one stage can read standard input");
            inputs.push_back(path == "-" ? "" : resolved(path));
        }
    }
    std::vector<std::string> written;
    std::set<std::string> databases;
    for (const auto& [path, position, is_database, names_shard] : outputs) {
        const std::string real = resolved(path);
        if (path.empty()) {
            problems.add(position, "the path of an output is empty");
        } else if (std::ranges::count(inputs, real) > 0) {
            problems.add(position, in_quotes(path) + " is both an input and an output of this run");
        } else if (std::ranges::count(written, real) > 0 && real != "/dev/null" && !path.ends_with('/') &&
                   !(is_database && databases.contains(real))) {
            problems.add(position,
                         in_quotes(path) + " is written twice; to merge, give one stage a list in \"from\"");
        }
        written.push_back(real);
        if (!is_database) continue;
        databases.insert(real);
        for (const char* suffix : {"-journal", "-shm", "-wal"}) written.push_back(real + suffix);
    }
    return written;
}

}  // namespace weirline::yaml
