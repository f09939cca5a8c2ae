#include "paths.hpp"

#include "lint.hpp"

#include <weirline/suggest.hpp>
#include <weirline/text.hpp>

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

// Such as "s3://" or "file:", if the path starts like a URL. The rest may hold a secret, and is not shown.
std::string scheme_of(std::string_view path) {
    std::string start = ascii_lower(trim(path));
    const std::size_t end = start.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789+.-:");
    if (end != std::string::npos && end > 1 && start.front() != '.' && start.compare(end - 1, 3, "://") == 0)
        return start.substr(0, end + 2);
    return start.starts_with("file:") ? "file:" : "";
}

// Opening a URL would make a local folder that is named after its scheme.
void refuse_urls(const std::vector<StageDraft::Path>& paths, bool are_inputs, ConfigProblems& problems) {
    std::set<Position> refused;
    for (const StageDraft::Path& named : paths) {
        const std::string scheme = scheme_of(named.path);
        if (scheme.empty() || !refused.insert(named.position).second) continue;
        const char* const way_out =
            scheme.starts_with("file:") ? "give the plain path"
            : !are_inputs               ? "write to a local one, and copy that afterwards"
            : scheme.starts_with("http")
                ? R"(give records: [{url: …}] and add a "fetch", or download it first)"
                : R"(download it first, or pipe it in with path: "-")";
        problems.add(named.position,
                     "this is a URL (" + scheme + "…), but only a local path can be used here; " + way_out);
    }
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

std::vector<std::string> check_files(const std::string& pipeline_path,
                                     const std::vector<compile::Stage>& stages,
                                     std::vector<StageDraft::Path> outputs, ConfigProblems& problems) {
    std::vector<std::string> inputs{resolved(pipeline_path)};
    for (const compile::Stage& stage : stages) {
        outputs.insert(outputs.end(), stage.outputs.begin(), stage.outputs.end());
        refuse_urls(stage.inputs, true, problems);
        for (const auto& [path, position, is_database, names_shard] : stage.inputs) {
            if (path == "-" && std::ranges::count(inputs, "") > 0)
                problems.add(position, "only one stage can read standard input");
            inputs.push_back(path == "-" ? "" : resolved(path));
        }
    }
    refuse_urls(outputs, false, problems);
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
