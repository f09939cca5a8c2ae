#include "lib/cache/cache_options.hpp"

namespace weirline::stages {

void read_cache(const Config& config, CacheOptions& cache, bool is_of_answers) {
    if (config.kind == Config::Kind::map) {
        OptionSet<CacheOptions> keys;
        keys.option("path", &CacheOptions::path, "The file.", required)
            .option("max_size", &CacheOptions::max_size, "The most that the file may take.", a_limit);
        if (is_of_answers) {
            keys.add({"max_age", "An older answer is asked for again. By default none is too old.", {}},
                     [](const Config& age, CacheOptions& into) { read_config(age, into.max_age); })
                .option("scope", &CacheOptions::scope,
                        "Keeps accounts apart. By default, the pipeline's name.");
        }
        keys.read(config, cache, R"("cache")");
    } else {
        read_config(config, cache.path);
    }
    if (cache.path == "none" || cache.path == "false") cache.path.clear();
    if (cache.path == "true" || cache.path == "-" || cache.path.ends_with('/'))
        reject(config.kind == Config::Kind::map ? *config.find("path") : config, "the name of a file");
}

// Like folders, which several stages may share and --fresh leaves alone.
void CacheOptions::declare(StageDraft& draft) const {
    if (path.empty()) return;
    for (const char* ending : {"/", "-wal/", "-shm/"}) draft.writes("cache", path + ending);
}

}  // namespace weirline::stages
