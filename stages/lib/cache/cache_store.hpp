#pragma once

#include "lib/cache/cache_options.hpp"

#include <weirline/database.hpp>
#include <weirline/digest.hpp>

#include <span>

namespace weirline::stages {

struct CacheEntry {
    Digest key;
    std::string bytes{};  // Empty if it is not known.
};

// The cache's file. Each call is one transaction, so several runs may share it. Errors are StageErrors.
class CacheStore {
public:
    explicit CacheStore(CacheOptions options);

    // Fills in the entries that it has, which then count as just used.
    void find(std::span<CacheEntry> wanted);
    // Drops the least recently used ones to make room.
    void keep(std::span<const CacheEntry> entries);

private:
    // Throws if the file is something else than a cache of this format.
    bool is_new();
    void use_write_ahead_log();
    std::int64_t next_use();
    void make_room();

    const CacheOptions options_;
    Database database_;
};

}  // namespace weirline::stages
