#pragma once

#include <weirline/digest.hpp>

#include <map>
#include <string>
#include <vector>

namespace weirline::detail {

struct ShapeChange {
    std::string stage;
    std::string option;       // Empty if the whole stage was added, removed or given another kind.
    std::string description;  // Such as `"chunk.size" was changed`.
};

// One setting that decides what the outputs look like.
struct ShapeSetting {
    // A part of `text` that came from a ${name}, or is a secret. Spans may nest, and may be empty.
    struct Span {
        std::string name;
        std::size_t offset = 0;
        std::size_t length = 0;
        bool is_secret = false;
    };

    std::string stage;
    std::string option;
    std::string text;
    Digest format_1_digest{};  // What a state of format 1 holds for this setting.
    std::vector<Span> spans{};
};

// The settings that must stay as they are while a state is in use. Secrets in them may change.
class PipelineShape {
public:
    // Passes over `append`, `prune` and `refresh`, which may change between runs.
    void add(ShapeSetting setting);
    void merge(const PipelineShape& other);

    // Opaque bytes for each name, such as "chunk.size". They hold nothing of a secret, and only salted
    // digests of the rest. The salt is new at each call, so only changes_since() can compare them.
    // Store them again after every accepted comparison: a value may have become a secret or a param.
    std::map<std::string, std::string> stored() const;
    // `earlier` is what a state of that format holds: 1, or 2 for the result of stored().
    std::vector<ShapeChange> changes_since(const std::map<std::string, std::string>& earlier,
                                           int state_format) const;
    // Adds the settings to a running digest. Messages on a queue are known by it, so it must never change.
    Digest fingerprint(Digest so_far) const;

private:
    std::map<std::string, ShapeSetting> settings_;
};

}  // namespace weirline::detail
