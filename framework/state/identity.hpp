#pragma once

#include "settings.hpp"

namespace weirline::state {

struct Identity {
    Digest id{};
    // For a file, the id of its path as it was spelt. Format 1, shards and {{@key}} go by it.
    Digest spelt_id{};
    Digest former_id{};  // For an empty file, which format 1 knew by its record.
    std::int64_t version = 0;
    bool is_keyed = false;        // Otherwise it is known by its content, and equal records are two items.
    bool lacks_version = false;   // The `version` came out empty, so it runs every time.
    bool has_file_stamp = false;  // The version is a file's size and time, which a mere touch changes.
};

// Says which item a record is. For one thread at a time.
class Identifier {
public:
    // Files are known by their path from `base`. With `follows_keys`, records bring keys of their own.
    Identifier(std::string stage, const StageSettings& settings, const std::string& base, bool follows_keys);

    // Throws StageError if a template cannot be filled.
    Identity identify(const Record& record);
    // The item's key, or else its file's path, or else its id in hex. It is the same in every run.
    std::string name_of(const Record& record, const Identity& identity);

private:
    std::string resolved(const std::string& path);

    const std::string stage_;
    const std::optional<Template> key_;
    const std::optional<Template> version_;
    const std::string base_;
    const bool follows_keys_;
    bool has_seen_record_ = false;
    std::string text_;
    std::optional<std::string> last_folder_;
    std::string last_resolved_;
};

// Tells apart the records that share a key.
std::int64_t content_of(const Record& record);
// Gives a small file's record its bytes. Throws StageError.
void load_file(Record& record);
// The same, and returns a digest of the bytes, however large the file is.
std::int64_t digest_file(Record& record);
// Higher for a record that comes later in the input, in whatever order the stages above have finished.
std::int64_t rank_of(const Origin& origin);

}  // namespace weirline::state
