#include "lib/formats/warc.hpp"
#include "targets.hpp"

#include <fmt/format.h>

namespace weirline::fuzz {
namespace {

class InBlocks final : public stages::ByteStream {
public:
    InBlocks(std::string_view bytes, std::size_t block) : rest_(bytes), block_(block) {}

    bool read(std::string& out) override {
        const std::string_view block = rest_.substr(0, block_);
        out += block;
        rest_.remove_prefix(block.size());
        return !block.empty();
    }

private:
    std::string_view rest_;
    std::size_t block_;
};

struct Crawl {
    std::vector<std::string> facts;
    std::vector<std::string> payloads;
    bool is_sound = true;

    bool operator==(const Crawl&) const = default;
};

Crawl read_crawl(std::string_view file, std::size_t block) {
    stages::Input input(std::make_shared<InBlocks>(file, block));
    stages::UnpackLimit limit(mebibytes(1), {});
    Notes notes;
    const auto reader = stages::open_warc(input, limit, notes);
    Crawl crawl;
    for (std::size_t turns = 0; !input.is_broken(); ++turns) {
        require(turns <= file.size(), "the reader moves on");
        try {
            const std::optional<stages::Part> part = reader->next();
            if (!part) break;
            if (part->error) throw StageError(*part->error);
            crawl.facts.push_back(part->name + part->type + part->file_name + to_json(part->doc));
            std::string& payload = crawl.payloads.emplace_back();
            for (std::size_t size = 0; part->stream->read(payload); size = payload.size())
                require(payload.size() > size, "a read gives something");
        } catch (const StageError& error) {
            require(error.error().severity == Severity::permanent, "damage ends no run", error.what());
            crawl.is_sound = false;
        }
    }
    return crawl;
}

std::string warc_record(std::string_view kind, std::string_view block) {
    return fmt::format(
        "WARC/1.1\r\nWARC-Type: {}\r\nWARC-Target-URI: http://h/\r\nContent-Length: {}\r\n\r\n{}\r\n\r\n",
        kind, block.size(), block);
}

void check_as_payload(std::string_view bytes, std::size_t block) {
    std::string response = "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n";
    for (std::size_t at = 0; at < bytes.size(); at += block * 16) {
        const std::string_view piece = bytes.substr(at, block * 16);
        response += fmt::format("{:x}\r\n{}\r\n", piece.size(), piece);
    }
    const Crawl crawl = read_crawl(warc_record("resource", bytes) + warc_record("request", bytes) +
                                       warc_record("response", response + "0\r\n\r\n"),
                                   block * 7);
    require(crawl.is_sound && crawl.payloads == std::vector(2, std::string(bytes)),
            "any bytes come back out of a record");
}

}  // namespace

bool warc(std::string_view input) {
    const std::size_t block = 1 + input.size() % 13;
    const Crawl at_once = read_crawl(input, no_bound);
    const Crawl in_blocks = read_crawl(input, block);
    require(!at_once.is_sound || in_blocks == at_once, "a sound file reads the same in blocks of any size");
    check_as_payload(input, block);
    return at_once.is_sound && !at_once.payloads.empty();
}

}  // namespace weirline::fuzz
