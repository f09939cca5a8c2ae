#pragma once

#include "postgres/notes.hpp"

namespace weirline::stages {

// The owners of which the table has refused every row. They keep the rows that those would have replaced.
struct RefusedOwners {
    std::map<Owner, Error> errors;
    std::map<std::string, Owner, std::less<>> by_document;
};

// Carries out one batch inside a transaction. It gathers changes into chunks, so that a statement serves
// many.
class BatchWriter {
public:
    struct Setup {
        PostgresConnection& connection;
        RowStore& rows;
        TableNotes& notes;
        const PostgresOptions& options;
        std::int64_t writer = 0;
        std::vector<std::int64_t> allies{};  // It, and the others of its group.
        bool may_refuse = false;
        bool keeps_parts = false;
        bool contests = false;  // Other readers of its queue may write the same documents.
    };

    BatchWriter(Setup setup, const RefusedOwners& keeping) : setup_(std::move(setup)), keeping_(keeping) {}

    void write(const Batch& batch);
    bool has_refusals() const { return has_refusals_; }
    // Those whose old rows this pass may have removed, so that it has to be made again.
    RefusedOwners refused_owners();

private:
    struct Part {
        DocumentPart numbers;
        std::string item;
        std::string document;
    };

    void begin(const DocumentPart& part);
    void add(const Change& change);
    void remove(const DocumentPart& part);
    void remove(RowTag tag, std::string_view document);
    void flush();
    void flush_removals();
    void refuse(const TaggedRow& row, const Error& error);
    // Halves a range that fails, until the rows at fault stand alone.
    void bisect(std::size_t first, std::size_t end, const std::function<void(std::size_t, std::size_t)>& work,
                const std::function<void(std::size_t, const Error&)>& fail);

    const Setup setup_;
    const RefusedOwners& keeping_;
    std::vector<RowTag> removed_;
    std::vector<std::string> removed_documents_;
    std::vector<Part> parts_;
    std::vector<TaggedRow> rows_;
    std::set<Owner> owners_in_chunk_;
    std::size_t bytes_ = 0;
    std::optional<std::pair<Owner, bool>> last_standing_;  // Whether that owner's part has won its document.

    bool has_removals_ = false;
    bool has_refusals_ = false;
    std::map<Owner, std::pair<std::string, Error>> refused_;  // Each with its document.
};

}  // namespace weirline::stages
