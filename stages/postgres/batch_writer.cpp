#include "postgres/batch_writer.hpp"

namespace weirline::stages {
namespace {

constexpr Bytes largest_chunk = mebibytes(4);
constexpr std::size_t bytes_of_a_change = 256;
constexpr std::size_t most_refused_owners = 100'000;

}  // namespace

void BatchWriter::write(const Batch& batch) {
    batch.each_change([this](const Change& change) {
        switch (change.kind) {
            case Change::Kind::begin: begin(change.part); break;
            case Change::Kind::add: add(change); break;
            case Change::Kind::remove: remove(change.part); break;
        }
        bytes_ += bytes_of_a_change + change.entry.size() + change.part.document.size();
        if (bytes_ >= largest_chunk.count) flush();
    });
    flush();
}

void BatchWriter::begin(const DocumentPart& part) {
    if (setup_.keeps_parts) parts_.push_back({part, std::string(part.item), std::string(part.document)});
    if (!setup_.contests) return;
    const std::optional<std::vector<RowTag>> replaced = setup_.notes.contest(part);
    last_standing_ = {part.owner, replaced.has_value()};
    if (!replaced) return;
    for (const RowTag tag : *replaced) remove(tag, part.document);
    setup_.notes.add_parts(setup_.writer, {&part, 1});
}

void BatchWriter::add(const Change& change) {
    TaggedRow row{{setup_.writer, change.part.owner}, std::string(change.entry)};
    const Owner owner = row.tag.owner;
    if (setup_.contests && (!last_standing_ || last_standing_->first != owner))
        last_standing_ = {owner, setup_.notes.has_part(row.tag)};
    if (setup_.contests && !last_standing_->second) return;
    if (const auto refused = keeping_.errors.find(owner); refused != keeping_.errors.end()) {
        has_refusals_ = true;
        return setup_.notes.add_refusal(setup_.writer, {owner, std::move(row.entry), refused->second, true});
    }
    owners_in_chunk_.insert(owner);
    rows_.push_back(std::move(row));
}

void BatchWriter::remove(const DocumentPart& part) {
    if (part.owner != no_owner) return remove({setup_.writer, part.owner}, part.document);
    has_removals_ = true;
    if (setup_.options.replace_by && !setup_.options.append && !keeping_.by_document.contains(part.document))
        removed_documents_.emplace_back(part.document);
}

void BatchWriter::remove(RowTag tag, std::string_view document) {
    has_removals_ = true;
    const bool is_own = tag.writer == setup_.writer;
    // A chunk's removals come before its rows.
    if (is_own && owners_in_chunk_.contains(tag.owner)) flush();
    if (is_own && has_refusals_) {
        setup_.notes.clear_refusals(setup_.writer, RowStore::among({&tag, 1}));
        refused_.erase(tag.owner);
    }
    if (setup_.contests) setup_.notes.remove_parts({&tag, 1});
    if (is_own && document.empty() && keeping_.errors.contains(tag.owner)) return;
    if (const auto heir = keeping_.by_document.find(document); heir != keeping_.by_document.end())
        setup_.rows.retag(RowStore::among({&tag, 1}), {setup_.writer, heir->second});
    if (!is_own || !keeping_.errors.contains(tag.owner)) removed_.push_back(tag);
}

void BatchWriter::flush_removals() {
    if (!removed_.empty()) {
        const std::string condition = RowStore::among(removed_);
        setup_.options.append ? setup_.rows.retag(condition, {setup_.writer, retired_owner})
                              : setup_.rows.remove(condition);
        if (setup_.keeps_parts) setup_.notes.remove_parts(removed_);
    }
    const std::span<const std::string> documents = removed_documents_;
    bisect(
        0, documents.size(),
        [&](std::size_t first, std::size_t end) {
            setup_.rows.remove_documents(documents.subspan(first, end - first),
                                         RowStore::of_writers(setup_.allies));
        },
        [](std::size_t /*index*/, const Error& error) {
            // A name that the column cannot take names no row.
            if (error.kind != "wrong_type") throw StageError(error);
        });
    removed_.clear();
    removed_documents_.clear();
}

void BatchWriter::flush() {
    if (!parts_.empty()) {
        std::vector<DocumentPart> parts;
        parts.reserve(parts_.size());
        for (const Part& part : parts_)
            parts.push_back({part.numbers.owner, part.item, part.document, part.numbers.run});
        setup_.notes.add_parts(setup_.writer, parts);
    }
    // A column may first have to get its type, by which the documents' names are read.
    for (const std::span<const TaggedRow> run : setup_.rows.runs_of(rows_)) {
        const RowStore::Load load = setup_.rows.prepare(
            run, [this](const TaggedRow& row, const Error& error) { refuse(row, error); });
        if (run.data() == rows_.data()) flush_removals();
        bisect(
            0, load.rows.size(),
            [&](std::size_t first, std::size_t end) { setup_.rows.insert(load, first, end); },
            [&](std::size_t index, const Error& error) { refuse(*load.rows[index], error); });
    }
    parts_.clear();
    rows_.clear();
    owners_in_chunk_.clear();
    bytes_ = 0;
}

void BatchWriter::bisect(std::size_t first, std::size_t end,
                         const std::function<void(std::size_t, std::size_t)>& work,
                         const std::function<void(std::size_t, const Error&)>& fail) {
    if (first == end) return;
    const std::optional<Error> error = setup_.connection.attempt([&] { work(first, end); });
    if (!error) return;
    if (end - first == 1) return fail(first, *error);
    const std::size_t middle = first + (end - first) / 2;
    bisect(first, middle, work, fail);
    bisect(middle, end, work, fail);
}

void BatchWriter::refuse(const TaggedRow& row, const Error& error) {
    // The state tries such a batch again once the input has been mended.
    if (!setup_.may_refuse) throw StageError("constraint", error.message);
    if (refused_.size() >= most_refused_owners)
        throw StageError("constraint", "the table has refused rows of more than " +
                                           std::to_string(most_refused_owners) +
                                           " items, last: " + error.message);
    has_refusals_ = true;
    refused_.try_emplace(row.tag.owner, document_in(row.entry), error);
    setup_.notes.add_refusal(setup_.writer, {row.tag.owner, row.entry, error});
}

RefusedOwners BatchWriter::refused_owners() {
    RefusedOwners owners;
    if (!has_removals_ || setup_.options.append) return owners;
    for (const auto& [owner, refusal] : refused_) {
        const RowTag tag{setup_.writer, owner};
        if (setup_.rows.has_rows(RowStore::among({&tag, 1}))) continue;
        owners.errors.emplace(owner, refusal.second);
        if (!refusal.first.empty()) owners.by_document.emplace(refusal.first, owner);
    }
    return owners;
}

}  // namespace weirline::stages
