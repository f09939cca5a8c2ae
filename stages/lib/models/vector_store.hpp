#pragma once

#include "lib/models/embedding_options.hpp"

#include <weirline/database.hpp>
#include <weirline/digest.hpp>

#include <span>

namespace weirline::stages {

struct StoredVector {
    Digest key;
    std::string numbers{};  // A JSON list, with the digits that the service sent. Empty if it is not known.
};

// The cache's file. Each call is one transaction, so several runs may share it. Errors are StageErrors.
class VectorStore {
public:
    explicit VectorStore(CacheOptions options);

    // Fills in the vectors that it has, which then count as just used.
    void find(std::span<StoredVector> wanted);
    // Drops the least recently used ones to make room.
    void keep(std::span<const StoredVector> vectors);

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
