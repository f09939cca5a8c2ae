#include <weirline/byte_block.hpp>
#include <weirline/byte_finder.hpp>

#include <utility>

namespace weirline {
namespace {

std::uint64_t mark_one_by_one(const char* text, ByteClass wanted) {
    std::uint64_t bits = 0;
    for (std::size_t at = 0; at < ByteMarker::bytes; ++at) bits |= (wanted.has(text[at]) ? 1ULL : 0ULL) << at;
    return bits;
}

std::uint64_t mark_by_16(const char* text, ByteClass wanted) {
    const auto width = static_cast<std::uint8_t>(wanted.last - wanted.first);
    const auto [one, other] = std::bit_cast<std::array<std::uint8_t, 2>>(wanted.others);
    std::uint64_t bits = 0;
    for (std::size_t at = 0; at < ByteMarker::bytes; at += block_bytes) {
        const ByteBlock block = load_block(text + at);
        bits |= std::uint64_t{match_bits((block - wanted.first <= width) | (block == one) | (block == other))}
                << at;
    }
    return bits;
}

#ifdef __x86_64__
[[gnu::target("avx2")]] std::uint64_t mark_by_32(const char* text, ByteClass wanted) {
    using Block [[gnu::vector_size(32)]] = unsigned char;
    using Chars [[gnu::vector_size(32)]] = char;
    const auto width = static_cast<std::uint8_t>(wanted.last - wanted.first);
    const auto [one, other] = std::bit_cast<std::array<std::uint8_t, 2>>(wanted.others);
    std::uint64_t bits = 0;
    for (std::size_t at = 0; at < ByteMarker::bytes; at += sizeof(Block)) {
        Block block;
        std::memcpy(&block, text + at, sizeof block);
        const auto matches = (block - wanted.first <= width) | (block == one) | (block == other);
        bits |= std::uint64_t{static_cast<std::uint32_t>(
                    __builtin_ia32_pmovmskb256(reinterpret_cast<Chars>(matches)))}
                << at;
    }
    return bits;
}
#endif

}  // namespace

std::span<const ByteMarker> byte_markers() {
#ifdef __x86_64__
    static constexpr std::array<ByteMarker, 3> all{
        {{"scalar", mark_one_by_one}, {"SSE2", mark_by_16}, {"AVX2", mark_by_32}}};
    return std::span(all).first(__builtin_cpu_supports("avx2") ? 3 : 2);
#else
    static constexpr std::array<ByteMarker, 2> all{{{"scalar", mark_one_by_one}, {"16 bytes", mark_by_16}}};
    return all;
#endif
}

// Nothing beyond the text may be read, so this looks at its last 64 bytes again, or else at a copy.
std::uint64_t ByteFinder::mark_last(std::size_t start) const {
    const std::size_t missing = ByteMarker::bytes - (text_.size() - start);
    if (start > 0) return mark_(text_.data() + start - missing, wanted_) >> missing;
    std::array<char, ByteMarker::bytes> padded{};
    text_.copy(padded.data(), text_.size());
    return mark_(padded.data(), wanted_) & ~std::uint64_t{0} >> missing;
}

std::size_t ByteFinder::count() {
    std::size_t found = std::popcount(std::exchange(bits_, 0));
    while (marked_ < text_.size()) found += std::popcount(mark_more());
    return found;
}

}  // namespace weirline
