#include "lib/compression/compression.hpp"

#include "lib/common/handle.hpp"

#include <weirline/error.hpp>
#include <weirline/suggest.hpp>
#include <weirline/text.hpp>

#include <brotli/decode.h>
#define ZLIB_CONST
#include <zlib.h>
#include <zstd.h>

#include <algorithm>
#include <optional>

namespace weirline::stages {
namespace {

constexpr std::size_t block_size = std::size_t{32} << 10U;
constexpr int gzip_window = MAX_WBITS + 16;
constexpr std::size_t most_codings = 5;

[[noreturn]] void corrupt(const std::string& message) { throw StageError("corrupt", message); }

// Runs one zlib call with a block of room at the end of `out`.
template <class Call>
int pump(z_stream& stream, std::string_view& input, std::string& out, Call call) {
    const std::size_t offered = std::min<std::size_t>(input.size(), std::size_t{1} << 30U);
    out.resize(out.size() + block_size);
    stream.next_in = reinterpret_cast<const Bytef*>(input.data());
    stream.avail_in = static_cast<uInt>(offered);
    stream.next_out = reinterpret_cast<Bytef*>(out.data() + out.size() - block_size);
    stream.avail_out = block_size;
    const int status = call();
    input.remove_prefix(offered - stream.avail_in);
    out.resize(out.size() - stream.avail_out);
    return status;
}

// Runs one zstd call likewise, and returns its hint: 0 at the end of a frame.
template <class Call>
std::size_t pump(std::string_view& input, std::string& out, Call call) {
    out.resize(out.size() + block_size);
    ZSTD_inBuffer from{input.data(), input.size(), 0};
    ZSTD_outBuffer to{out.data() + out.size() - block_size, block_size, 0};
    const std::size_t hint = call(&to, &from);
    input.remove_prefix(from.pos);
    out.resize(out.size() - block_size + to.pos);
    if (ZSTD_isError(hint) != 0) corrupt(std::string("bad zstd data: ") + ZSTD_getErrorName(hint));
    return hint;
}

class Inflater final : public Decompressor {
public:
    explicit Inflater(int window) {
        if (inflateInit2(&stream_, window) != Z_OK) throw std::bad_alloc();
    }
    Inflater(const Inflater&) = delete;
    ~Inflater() override { inflateEnd(&stream_); }

    bool step(std::string_view& input, std::string& out) override {
        if (complete_) {
            // Another member may follow, or a tape's padding.
            input.remove_prefix(std::min(input.find_first_not_of('\0'), input.size()));
            if (input.empty()) return false;
            inflateReset(&stream_);
        }
        const int status = pump(stream_, input, out, [this] { return inflate(&stream_, Z_NO_FLUSH); });
        if (status != Z_OK && status != Z_STREAM_END && status != Z_BUF_ERROR) {
            corrupt(std::string("bad gzip data: ") + (stream_.msg == nullptr ? zError(status) : stream_.msg));
        }
        complete_ = status == Z_STREAM_END;
        return !input.empty() || stream_.avail_out == 0;
    }

    void check_complete() const override {
        if (!complete_) corrupt("the gzip data is cut short");
    }

private:
    z_stream stream_{};
    bool complete_ = true;
};

// HTTP's "deflate" should have zlib's wrapper, and some servers leave it out.
class DeflateReader final : public Decompressor {
public:
    bool step(std::string_view& input, std::string& out) override {
        if (!inflater_ && input.empty()) return false;
        if (!inflater_) inflater_.emplace((input.front() & 0x8F) == Z_DEFLATED ? MAX_WBITS : -MAX_WBITS);
        return inflater_->step(input, out);
    }

    void check_complete() const override {
        if (inflater_) inflater_->check_complete();
    }

private:
    std::optional<Inflater> inflater_;
};

class BrotliReader final : public Decompressor {
public:
    BrotliReader() {
        if (!state_) throw std::bad_alloc();
    }

    bool step(std::string_view& input, std::string& out) override {
        if (complete_ && input.empty()) return false;
        if (BrotliDecoderIsFinished(state_.get()) != 0) corrupt("bad Brotli data: bytes follow its end");
        out.resize(out.size() + block_size);
        std::size_t unread = input.size();
        std::size_t room = block_size;
        const auto* from = reinterpret_cast<const std::uint8_t*>(input.data());
        auto* to = reinterpret_cast<std::uint8_t*>(out.data() + out.size() - block_size);
        const BrotliDecoderResult result =
            BrotliDecoderDecompressStream(state_.get(), &unread, &from, &room, &to, nullptr);
        input.remove_prefix(input.size() - unread);
        out.resize(out.size() - room);
        if (result == BROTLI_DECODER_RESULT_ERROR) {
            corrupt(std::string("bad Brotli data: ") +
                    BrotliDecoderErrorString(BrotliDecoderGetErrorCode(state_.get())));
        }
        complete_ = result == BROTLI_DECODER_RESULT_SUCCESS;
        return !input.empty() || room == 0;
    }

    void check_complete() const override {
        if (!complete_) corrupt("the Brotli data is cut short");
    }

private:
    Handle<BrotliDecoderState, BrotliDecoderDestroyInstance> state_{
        BrotliDecoderCreateInstance(nullptr, nullptr, nullptr)};
    bool complete_ = true;
};

class ZstdReader final : public Decompressor {
public:
    bool step(std::string_view& input, std::string& out) override {
        if (complete_ && input.empty()) return false;
        const std::size_t before = out.size();
        complete_ = pump(input, out, [this](auto* to, auto* from) {
                        return ZSTD_decompressStream(context_.get(), to, from);
                    }) == 0;
        return !input.empty() || out.size() - before == block_size;
    }

    void check_complete() const override {
        if (!complete_) corrupt("the zstd data is cut short");
    }

private:
    Handle<ZSTD_DCtx, ZSTD_freeDCtx> context_{ZSTD_createDCtx()};
    bool complete_ = true;
};

class GzipWriter final : public Compressor {
public:
    GzipWriter() {
        constexpr int memory_level = 8;
        if (deflateInit2(&stream_, Z_DEFAULT_COMPRESSION, Z_DEFLATED, gzip_window, memory_level,
                         Z_DEFAULT_STRATEGY) != Z_OK) {
            throw std::bad_alloc();
        }
    }
    GzipWriter(const GzipWriter&) = delete;
    ~GzipWriter() override { deflateEnd(&stream_); }

    void add(std::string_view input, bool last, std::string& out) override {
        while (!input.empty()) pump(stream_, input, out, [this] { return deflate(&stream_, Z_NO_FLUSH); });
        while (last && pump(stream_, input, out, [this] { return deflate(&stream_, Z_FINISH); }) == Z_OK)
            continue;
    }

private:
    z_stream stream_{};
};

class ZstdWriter final : public Compressor {
public:
    ZstdWriter() { ZSTD_CCtx_setParameter(context_.get(), ZSTD_c_checksumFlag, 1); }

    void add(std::string_view input, bool last, std::string& out) override {
        const auto compress = [&](auto* to, auto* from) {
            return ZSTD_compressStream2(context_.get(), to, from, last ? ZSTD_e_end : ZSTD_e_continue);
        };
        while ((pump(input, out, compress) != 0 && last) || !input.empty()) continue;
    }

private:
    Handle<ZSTD_CCtx, ZSTD_freeCCtx> context_{ZSTD_createCCtx()};
};

}  // namespace

Compression compression_of(std::string_view path) {
    const std::string extension = extension_of(path);
    if (extension == "gz") return Compression::gzip;
    return extension == "zst" ? Compression::zstd : Compression::none;
}

std::string content_extension(std::string_view path) {
    return extension_of(compression_of(path) == Compression::none ? path : path.substr(0, path.rfind('.')));
}

std::vector<Compression> content_codings(std::string_view header) {
    std::vector<Compression> codings;
    while (!header.empty()) {
        const std::string_view label = header.substr(0, header.find(','));
        header.remove_prefix(std::min(label.size() + 1, header.size()));
        const std::string name = ascii_lower(trim(label));
        if (name == "gzip" || name == "x-gzip") codings.push_back(Compression::gzip);
        if (name == "deflate") codings.push_back(Compression::deflate);
        if (name == "zstd") codings.push_back(Compression::zstd);
        if (name == "br") codings.push_back(Compression::brotli);
        // These are real codings, so ignoring one would pass its bytes off as the content.
        if (name == "compress" || name == "x-compress" || name == "dcb" || name == "dcz" ||
            name == "aes128gcm")
            throw StageError("unsupported", "cannot undo the Content-Encoding " + in_quotes(name));
        if (codings.size() > most_codings) {
            throw StageError("unsupported", "the Content-Encoding lists more than " +
                                                std::to_string(most_codings) + " codings");
        }
    }
    return codings;
}

std::unique_ptr<Decompressor> Decompressor::make(Compression compression) {
    if (compression == Compression::none) return nullptr;
    if (compression == Compression::zstd) return std::make_unique<ZstdReader>();
    if (compression == Compression::brotli) return std::make_unique<BrotliReader>();
    if (compression == Compression::deflate) return std::make_unique<DeflateReader>();
    return std::make_unique<Inflater>(gzip_window);
}

std::unique_ptr<Compressor> Compressor::make(Compression compression) {
    if (compression == Compression::none) return nullptr;
    if (compression == Compression::zstd) return std::make_unique<ZstdWriter>();
    return std::make_unique<GzipWriter>();
}

}  // namespace weirline::stages
