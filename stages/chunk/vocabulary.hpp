#pragma once

#include "lib/common/handle.hpp"

#include <weirline/units.hpp>

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include <cstdint>
#include <limits>
#include <string>
#include <string_view>
#include <unordered_map>

namespace weirline::stages {

// A .tiktoken file, and the pattern that parts text into words for it. Threads may share one.
class Vocabulary {
public:
    using Rank = std::uint32_t;
    static constexpr Rank no_rank = std::numeric_limits<Rank>::max();

    // Throws a StageError that says what is wrong with the file.
    explicit Vocabulary(const std::string& path);
    Vocabulary(const Vocabulary&) = delete;

    Rank rank_of(std::string_view bytes) const {
        const auto found = ranks_.find(bytes);
        return found == ranks_.end() ? no_rank : found->second;
    }
    const pcre2_code* pattern() const { return pattern_.get(); }
    // Empty for one of OpenAI's vocabularies. The pattern of any other is not known.
    const std::string& warning() const { return warning_; }

private:
    void parse(std::string_view file, const std::string& name);
    void compile_pattern(const std::string& name);

    std::string bytes_;  // All the tokens, which the keys point into.
    std::unordered_map<std::string_view, Rank> ranks_;
    Handle<pcre2_code, pcre2_code_free> pattern_;
    std::string warning_;
};

}  // namespace weirline::stages
