#include "lib/formats/warc.hpp"

#include "lib/formats/http_message.hpp"
#include "lib/text/content_type.hpp"

#include <weirline/suggest.hpp>
#include <weirline/text.hpp>

#include <charconv>

namespace weirline::stages {
namespace {

constexpr std::size_t longest_line = 4096;

std::optional<std::size_t> number_in(std::string_view digits) {
    std::size_t number = 0;
    const auto [end, problem] = std::from_chars(digits.begin(), digits.end(), number);
    return problem == std::errc() && end == digits.end() ? std::optional(number) : std::nullopt;
}

std::string path_of(std::string_view url) {
    url = url.substr(0, url.find_first_of("?#"));
    const std::size_t host = url.find("//");
    const std::size_t path = url.find('/', host == std::string_view::npos ? 0 : host + 2);
    return path == std::string_view::npos ? "" : std::string(url.substr(path));
}

// Whether a Content-Range such as "bytes 0-99/100" covers all of its document.
bool is_whole_range(std::string_view range) {
    constexpr std::string_view from_start = "bytes 0-";
    const std::size_t slash = range.find('/');
    if (!range.starts_with(from_start) || slash == std::string_view::npos) return false;
    const auto last = number_in(range.substr(from_start.size(), slash - from_start.size()));
    return last && *last + 1 == number_in(range.substr(slash + 1));
}

class Warc final : public Container {
public:
    Warc(Input& input, UnpackLimit& limit, Notes& notes) : input_(input), limit_(limit), notes_(notes) {}

    std::optional<Part> next() override {
        while (true) {
            while (left_ > 0) take_block();
            if (skip_to_record() && !std::exchange(damage_is_known_, true)) {
                if (number_ == 0) input_.fail({"corrupt", "it does not start with a WARC record"});
                return Part{.name = std::to_string(number_),
                            .error = Error{"corrupt", "what follows this WARC record is damaged"}};
            }
            const std::string version(trim(input_.peek_line(longest_line)));
            if (version.empty()) return std::nullopt;
            Part part{.name = std::to_string(++number_)};
            damage_is_known_ = false;
            try {
                if (read_record(version, part)) return part;
            } catch (const StageError& trouble) {
                if (input_.is_broken()) throw;
                part.error = trouble.error();
                damage_is_known_ = true;
                return part;
            }
        }
    }

private:
    class Block final : public ByteStream {
    public:
        explicit Block(Warc& owner) : owner_(owner) {}

        bool read(std::string& out) override {
            if (owner_.left_ == 0) return false;
            out += owner_.take_block();
            if (owner_.left_ == 0) owner_.check_record_end();
            return true;
        }

    private:
        Warc& owner_;
    };

    std::string_view take_block() {
        const std::string_view bytes = input_.peek().substr(0, left_);
        if (bytes.empty()) fail_as_cut();
        input_.skip(bytes.size());
        left_ -= bytes.size();
        return bytes;
    }

    void check_record_end() {
        const std::string_view after = input_.peek(2);
        if (after.empty() || after.starts_with("\r\n") || after.starts_with('\n')) return;
        damage_is_known_ = true;
        throw StageError("corrupt",
                         "the WARC record is damaged: it does not end where its Content-Length says");
    }

    [[noreturn]] void fail_as_cut() {
        input_.fail({"corrupt", "the WARC file is cut short, in record " + std::to_string(number_)});
    }

    // Says whether there was more than empty lines on the way.
    bool skip_to_record() {
        for (bool has_skipped = false;;) {
            const std::string_view line = input_.peek_line(longest_line);
            if (line.empty() || line.starts_with("WARC/")) return has_skipped;
            has_skipped = has_skipped || !trim(line).empty();
            input_.skip(line.size());
        }
    }

    // Returns false for a record that holds no document.
    bool read_record(const std::string& version, Part& part) {
        const Headers headers(input_);
        if (!headers.is_complete()) fail_as_cut();
        if (version != "WARC/1.0" && version != "WARC/1.1")
            input_.fail({"unsupported", "cannot decode " + in_quotes(version) + ", only WARC 1.0 and 1.1"});
        const std::optional<std::size_t> length = number_in(headers["content-length"]);
        if (!length) throw StageError("corrupt", "the WARC record has no valid Content-Length");
        left_ = *length;

        const std::string kind = ascii_lower(headers["warc-type"]);
        std::string_view url = headers["warc-target-uri"];
        // The grammar of WARC 1.0 puts it in brackets, and its examples do not.
        if (url.starts_with('<') && url.ends_with('>')) url = url.substr(1, url.size() - 2);
        if (kind == "revisit")
            notes_.count("WARC revisit records skipped, which repeat an earlier capture", 1);
        if ((kind != "response" && kind != "resource" && kind != "conversion") || url.starts_with("dns:"))
            return false;

        part.file_name = path_of(url);
        part.type = headers["content-type"];
        part.doc = {{"url", std::string(url)}, {"date", std::string(headers["warc-date"])}};
        if (!headers["warc-segment-number"].empty())
            throw StageError("unsupported", "cannot decode a WARC record that is split into segments");
        part.stream = std::make_shared<Block>(*this);
        const bool is_http =
            essence_of(part.type) == "application/http" ||
            (kind == "response" && url.starts_with("http") && input_.peek(5).starts_with("HTTP/"));
        truncated_ = headers["warc-truncated"];
        if (is_http && !read_response(part)) return false;
        if (!truncated_.empty()) {
            part.doc.push_back({"truncated", truncated_});
            notes_.count("WARC records that hold only a part of their document", 1);
        }
        return true;
    }

    bool read_response(Part& part) {
        const auto message = std::make_shared<Input>(std::move(part.stream));
        Headers headers = read_head(*message, part);
        while (status_ / 100 == 1 && !message->peek().empty()) headers = read_head(*message, part);
        if (status_ / 100 != 2) {
            notes_.count("WARC responses skipped because their status is not 2xx", 1);
            return false;
        }
        if (truncated_.empty()) truncated_ = why_incomplete(headers, *message);
        const bool is_chunked = ascii_lower(headers["transfer-encoding"]).ends_with("chunked");
        part.stream = is_chunked ? without_chunks(message, !truncated_.empty()) : message;

        const std::vector<Compression> codings = content_codings(headers["content-encoding"]);
        for (std::size_t left = codings.size(); left-- > 0;) {
            // gzip and zstd are known by their first bytes, since a crawler may have undone them already.
            const bool has_mark = codings[left] == Compression::gzip || codings[left] == Compression::zstd;
            if (has_mark && left == 0) break;
            const auto packed = std::make_shared<Input>(std::move(part.stream));
            const Compression coding = has_mark ? compression_marked(packed->peek(4)) : codings[left];
            part.stream =
                coding == Compression::none ? packed : unpack(packed, coding, limit_, !truncated_.empty());
        }
        return true;
    }

    // Empty if the response's headers give no sign that a part of its body is missing.
    std::string why_incomplete(const Headers& headers, Input& body) const {
        constexpr std::size_t partial_content = 206;
        if (status_ == partial_content && !is_whole_range(headers["content-range"])) return "range";
        // A crawler may undo a coding and keep the headers, whose length is then of no use.
        const bool is_as_sent =
            headers["transfer-encoding"].empty() &&
            (headers["content-encoding"].empty() || compression_marked(body.peek(4)) != Compression::none);
        const std::size_t size = body.peek(0).size() + left_;
        return is_as_sent && size < number_in(headers["content-length"]).value_or(0) ? "unspecified" : "";
    }

    Headers read_head(Input& message, Part& part) {
        const std::string_view line = message.peek_line(longest_line);
        const auto status =
            line.starts_with("HTTP/") ? number_in(line.substr(line.find(' ') + 1, 3)) : std::nullopt;
        if (!status) throw StageError("corrupt", "the WARC record does not hold an HTTP response");
        status_ = *status;
        message.skip(line.size());
        Headers headers(message);
        part.type = headers["content-type"];
        return headers;
    }

    Input& input_;
    UnpackLimit& limit_;
    Notes& notes_;
    std::size_t number_ = 0;
    std::size_t left_ = 0;  // Of the current record's block.
    std::size_t status_ = 0;
    std::string truncated_;  // Why the current record is, if it is.
    bool damage_is_known_ = false;
};

}  // namespace

std::unique_ptr<Container> open_warc(Input& input, UnpackLimit& limit, Notes& notes) {
    return std::make_unique<Warc>(input, limit, notes);
}

}  // namespace weirline::stages
