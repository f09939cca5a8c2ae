#include "chunk/vocabulary.hpp"

#include <weirline/error.hpp>
#include <weirline/suggest.hpp>
#include <weirline/text.hpp>

#include <fmt/format.h>
#include <openssl/evp.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <filesystem>
#include <fstream>
#include <optional>
#include <vector>

namespace weirline::stages {
namespace {

constexpr Bytes largest_file = mebibytes(32);

// The patterns belong to the encodings. {s} is Unicode's white space: PCRE2's \s also takes U+180E.
constexpr std::string_view white_space = R"(\t-\r\x{85}\p{Z})";
constexpr std::string_view r50k_pattern =
    R"('(?:s|t|re|ve|m|ll|d)| ?\p{L}+| ?\p{N}+| ?[^{s}\p{L}\p{N}]+|[{s}]+(?![^{s}])|[{s}]+)";
constexpr std::string_view cl100k_pattern =
    R"('(?i:s|t|re|ve|m|ll|d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}| ?[^{s}\p{L}\p{N}]+[\r\n]*)"
    R"(|[{s}]*[\r\n]+|[{s}]+(?![^{s}])|[{s}]+)";
constexpr std::string_view o200k_pattern =
    R"([^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]*[\p{Ll}\p{Lm}\p{Lo}\p{M}]+(?i:'(?:s|t|re|ve|m|ll|d))?)"
    R"(|[^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]+[\p{Ll}\p{Lm}\p{Lo}\p{M}]*(?i:'(?:s|t|re|ve|m|ll|d))?)"
    R"(|\p{N}{1,3}| ?[^{s}\p{L}\p{N}]+[\r\n/]*|[{s}]*[\r\n]+|[{s}]+(?![^{s}])|[{s}]+)";

struct Encoding {
    std::size_t tokens;
    std::string_view pattern;
};
// r50k_base, p50k_base, cl100k_base and o200k_base. A file does not name its pattern.
constexpr std::array<Encoding, 4> encodings{
    {{50'256, r50k_pattern}, {50'280, r50k_pattern}, {100'256, cl100k_pattern}, {199'998, o200k_pattern}}};

[[noreturn]] void refuse(const std::string& message) { throw StageError("tokenizer", message); }

std::string read_whole(const std::string& path) {
    std::error_code error;
    const std::uintmax_t size = std::filesystem::file_size(path, error);
    if (error) refuse(fmt::format("cannot read {}: {}", in_quotes(path), error.message()));
    if (size > largest_file.count)
        refuse(fmt::format("{} is over {}, too large for a tokenizer", in_quotes(path),
                           to_string(largest_file)));
    std::string bytes(size, '\0');
    if (!std::ifstream(path, std::ios::binary).read(bytes.data(), static_cast<std::streamsize>(size)))
        refuse("cannot read " + in_quotes(path));
    return bytes;
}

// Appends what `base64` stands for, and gives a view of that. Empty if it is not base64.
std::string_view decode_onto(std::string& bytes, std::string_view base64) {
    const std::size_t padding = base64.size() - (base64.find_last_not_of('=') + 1);
    if (base64.empty() || base64.size() % 4 != 0 || padding > 2) return {};
    const std::size_t start = bytes.size();
    bytes.resize(start + base64.size() / 4 * 3);
    const int length = EVP_DecodeBlock(reinterpret_cast<unsigned char*>(&bytes[start]),
                                       reinterpret_cast<const unsigned char*>(base64.data()),
                                       static_cast<int>(base64.size()));
    if (length < 0) return {};
    bytes.resize(bytes.size() - padding);
    return std::string_view(bytes).substr(start);
}

std::optional<Vocabulary::Rank> parse_rank(std::string_view digits) {
    Vocabulary::Rank rank = 0;
    const auto [end, error] = std::from_chars(digits.begin(), digits.end(), rank);
    if (error != std::errc() || end != digits.end() || rank == Vocabulary::no_rank) return std::nullopt;
    return rank;
}

}  // namespace

Vocabulary::Vocabulary(const std::string& path) {
    const std::string name = in_quotes(path);
    parse(read_whole(path), name);
    for (int byte = 0; byte < 256; ++byte) {
        if (rank_of(std::string(1, static_cast<char>(byte))) == no_rank)
            refuse(
                fmt::format("{} is not a whole .tiktoken file: no token stands for the byte {}", name, byte));
    }
    compile_pattern(name);
}

void Vocabulary::parse(std::string_view file, const std::string& name) {
    // Tokens are shorter than their base64, so the keys never move.
    bytes_.reserve(file.size());
    ranks_.reserve(file.size() / 16);
    std::vector<Rank> taken;
    for (std::size_t number = 1; !file.empty(); ++number) {
        std::size_t end = std::min(file.find_first_of("\r\n"), file.size() - 1) + 1;
        if (file.substr(end - 1).starts_with("\r\n")) ++end;
        const std::string_view line = trim(file.substr(0, end));
        file.remove_prefix(end);
        if (line.empty()) continue;
        const std::size_t gap = std::min(line.find_first_of(" \t"), line.size());
        const std::string_view token = decode_onto(bytes_, line.substr(0, gap));
        const std::optional<Rank> rank = parse_rank(trim(line.substr(gap)));
        if (token.empty() || !rank) {
            refuse(fmt::format("{} is not a .tiktoken file: line {} is not a token in base64 and its rank",
                               name, number));
        }
        if (!ranks_.emplace(token, *rank).second)
            refuse(fmt::format("{} repeats a token on line {}", name, number));
        taken.push_back(*rank);
    }
    std::ranges::sort(taken);
    if (const auto twice = std::ranges::adjacent_find(taken); twice != taken.end())
        refuse(fmt::format("{} gives the rank {} twice; it may have been cut short", name, *twice));
}

void Vocabulary::compile_pattern(const std::string& name) {
    const auto* known = std::ranges::find(encodings, ranks_.size(), &Encoding::tokens);
    if (known == encodings.end()) {
        warning_ = fmt::format(
            "{} has {} tokens, so it is not a whole r50k_base, p50k_base, cl100k_base or o200k_base; "
            "it is used with the pattern of cl100k_base, and counts may differ from its model's",
            name, ranks_.size());
    }
    std::string source(known == encodings.end() ? cl100k_pattern : known->pattern);
    for (std::size_t at = source.find("{s}"); at != std::string::npos; at = source.find("{s}", at))
        source.replace(at, 3, white_space);

    int error = 0;
    PCRE2_SIZE offset = 0;
    pattern_.reset(pcre2_compile(reinterpret_cast<PCRE2_SPTR>(source.data()), source.size(),
                                 PCRE2_UTF | PCRE2_UCP | PCRE2_ANCHORED, &error, &offset, nullptr));
    if (!pattern_) refuse(fmt::format("PCRE2 cannot compile the tokenizer's pattern (error {})", error));
    // Where a system forbids this, PCRE2 interprets the pattern.
    pcre2_jit_compile(pattern_.get(), PCRE2_JIT_COMPLETE);
}

}  // namespace weirline::stages
