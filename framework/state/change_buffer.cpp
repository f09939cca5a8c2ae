#include "change_buffer.hpp"

#include <weirline/varint.hpp>

namespace weirline::state {
namespace {

constexpr std::uint64_t retry_flag = 1;
constexpr std::uint64_t rank_flag = 2;

void append_text(std::string& bytes, std::string_view text) {
    append_varint(bytes, text.size());
    bytes += text;
}

std::string_view take_text(std::string_view& bytes) {
    const std::uint64_t size = take_varint(bytes);
    const std::string_view text = bytes.substr(0, size);
    bytes.remove_prefix(text.size());
    return text;
}

}  // namespace

void append_change(std::string& bytes, const Change& change) {
    bytes += static_cast<char>(change.kind);
    append_varint(bytes, static_cast<std::uint64_t>(change.part.owner));
    if (change.kind == Change::Kind::add) return append_text(bytes, change.entry);
    append_text(bytes, change.part.item);
    append_text(bytes, change.part.document);
    append_varint(bytes, static_cast<std::uint64_t>(change.part.run));
    append_varint(bytes, (change.is_retry ? retry_flag : 0) | (change.part.rank != 0 ? rank_flag : 0));
    if (change.part.rank == 0) return;
    append_varint(bytes, static_cast<std::uint64_t>(change.part.mark));
    append_varint(bytes, static_cast<std::uint64_t>(change.part.rank));
}

void each_change_in(std::string_view bytes, const std::function<void(const Change&)>& visit) {
    while (!bytes.empty()) {
        Change change{.kind = static_cast<Change::Kind>(take_varint(bytes))};
        change.part.owner = static_cast<Owner>(take_varint(bytes));
        if (change.kind == Change::Kind::add) {
            change.entry = take_text(bytes);
        } else {
            change.part.item = take_text(bytes);
            change.part.document = take_text(bytes);
            change.part.run = static_cast<std::int64_t>(take_varint(bytes));
            const std::uint64_t flags = take_varint(bytes);
            change.is_retry = (flags & retry_flag) != 0;
            if ((flags & rank_flag) != 0) {
                change.part.mark = static_cast<std::int64_t>(take_varint(bytes));
                change.part.rank = static_cast<std::int64_t>(take_varint(bytes));
            }
        }
        visit(change);
    }
}

void append_entry(std::string& bytes, const Entry& entry) {
    append_text(bytes, entry.document);
    bytes += entry.bytes;
}

std::pair<std::string_view, std::string_view> document_and_entry_in(std::string_view bytes) {
    const std::string_view document = take_text(bytes);
    return {document, bytes};
}

}  // namespace weirline::state
