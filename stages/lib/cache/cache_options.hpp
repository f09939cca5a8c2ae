#pragma once

#include <weirline/stage_kind.hpp>

namespace weirline::stages {

struct CacheOptions {
    // Tells the loader of its files.
    void declare(StageDraft& draft) const;

    std::string path;  // Empty for no cache.
    Bytes max_size = mebibytes(1024);
    // For answers, which may change.
    Duration max_age = forever;
    std::optional<std::string> scope;
};

// `cache: FILE` is short for `cache: {path: FILE}`, and `none` leaves the cache out.
void read_cache(const Config& config, CacheOptions& cache, bool is_of_answers);
inline void read_config(const Config& config, CacheOptions& cache) { read_cache(config, cache, false); }

}  // namespace weirline::stages
