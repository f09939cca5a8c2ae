#pragma once

// The contract of an output that later runs keep equal to their input.
//
// The state decides what has to change: which records an item replaces, what a document consists of, and
// what is pruned. It hands those changes to the sink in numbered batches. The sink only has to store records
// under an owner, remove an owner's records, and know which batch it committed last.

#include <weirline/durable_sink.hpp>

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>

namespace weirline {

// Stands for the records of one item, or for those that one item gave to one document.
using Owner = std::int64_t;
// These records stay until the output starts over.
inline constexpr Owner no_owner = 0;
// These records are old versions, which only a log keeps.
inline constexpr Owner retired_owner = -1;

// A record in the form in which it waits for its batch.
struct Entry {
    // These are given: the record's item, and a number that rises each time an item runs anew.
    std::int64_t item = 0;
    std::int64_t epoch = 0;

    std::string bytes{};
    std::string document{};  // For an output with documents. It is given if the items are the documents.
    // Equal for two entries that store the same. By default the bytes decide.
    std::optional<std::uint64_t> digest{};
    bool is_skipped = false;  // Nothing is to be stored.
};

// What one item gave to one document.
struct DocumentPart {
    Owner owner = no_owner;
    std::string_view item{};  // The item's id, which is the same in every run.
    std::string_view document{};
    std::int64_t run = 0;  // Higher for a later run.
    // Below a queue, as in Postmark. They let several writers agree on a document's last version.
    std::int64_t mark = 0;
    std::int64_t rank = 0;
};

struct Change {
    enum class Kind {
        begin,  // Comes before the first record of a document's part.
        add,    // Stores `entry`.
        // Removes the owner's records, or retires them in a log. With `no_owner` it removes the records of
        // the document that this writer does not own.
        remove,
    };

    Kind kind = Kind::add;
    DocumentPart part{};  // `add` has only the owner, and `remove` also the document.
    std::string_view entry{};
    bool is_retry = false;
};

struct Batch {
    // Counted from 1. A batch also stands for all lower numbers that the sink has not committed.
    std::uint64_t number = 0;
    // Visits the changes in order. It may be called again.
    std::function<void(const std::function<void(const Change&)>&)> each_change{};
    // The sink may leave out a record that its store refuses, and tell of it in Sink::each_refusal().
    bool may_refuse = false;
};

// A record that the store would not take. It becomes a failure of its item.
struct Refusal {
    Owner owner = no_owner;
    Record record{};  // One from which encode() makes the same entry.
    Error error{};
    // None of the owner's records was stored, so it has those that they would have replaced.
    bool keeps_old = false;
};

// What a sink finds as it opens.
struct SinkStatus {
    std::uint64_t last_batch = 0;  // The last that it committed for Recovery::writer.
    // The store refuses a record that clashes with another, so old records must go before new ones come.
    bool has_unique_keys = false;
    // It is a log that was moved away, so it lacks the records of earlier runs.
    bool is_new_log = false;
    // An earlier run has left it something to do, so it gets a batch even if nothing changes.
    bool wants_batch = false;
};

// Unless they say otherwise, these are called by one thread at a time, and an exception fails the run.
// A call with a token is held to the stage's `timeout`, `retry` and `limit`, and to the run's deadline: it
// should stop waiting when the token stops, and throw a transient StageError if it may be made again.
class Sink {
public:
    virtual ~Sink() = default;

    // With Recovery::is_fresh the first batch, or else publish(), takes the place of all that is there.
    virtual SinkStatus open(const Recovery& recovery, const std::stop_token& stop) = 0;
    // Throws to fail the record. The stage's slots call it, beside all the rest.
    virtual void encode(const Record& record, Entry& entry) = 0;
    // Commits all of the batch together with its number, or none of it. For a sink that rolls back, the next
    // sync() does the committing. After an error of the kind "constraint" the next run adds to the batch
    // before it is tried again, so that a mended input can take the refused record out.
    virtual void apply(const Batch& batch, const std::stop_token& stop) = 0;
    // Tries the batch and commits nothing, before a rebuilt state takes the old one's place. A store that may
    // throw an error of the kind "constraint" from apply() throws it here, while the old state still stands.
    virtual void rehearse(const Batch& /*batch*/, const std::stop_token& /*stop*/) {}
    // Those of the last batch that it has committed, also if that was in an earlier run.
    virtual void each_refusal(const std::function<void(const Refusal&)>& /*visit*/,
                              const std::stop_token& /*stop*/) {}
    // Makes all that was encoded and applied survive a crash. The result is the next run's Recovery::mark.
    virtual std::string sync() { return {}; }
    // That mark is stored.
    virtual void committed() {}
    // Carries out the removals that apply() has only noted. A checkpoint follows.
    virtual void compact(const std::stop_token& /*stop*/) {}
    // The run's outputs stand. A checkpoint follows, and after a crash it is called again.
    virtual void publish() {}
    // A run without a state is not published, so this batch will never be applied. Its input may have been a
    // pipe, so the sink should put the records where a person can find them.
    virtual void keep_unfinished(const Batch& /*batch*/) {}
    // The last call of a run. With `has_waiting_entries`, a later run may apply entries of this one.
    virtual void close(bool /*has_waiting_entries*/) {}

    // For an output with documents: the one that a failed record would have gone to, if the record says.
    // Any thread may call it.
    virtual std::optional<std::string> document_of(const Record& /*record*/) const { return std::nullopt; }
    // The parts that the output has from Recovery::writer. A state that knows nothing of them asks once.
    virtual void each_part(const std::function<void(const DocumentPart&)>& /*visit*/) {}
    // For exclusive documents: another item has had this one since an earlier run. Throws to fail the record,
    // which is else skipped. Any thread may call it.
    virtual void collide(std::string_view /*document*/) {}
};

using SinkFactory = std::function<std::unique_ptr<Sink>()>;

struct Pruning {
    bool is_on = false;
    double at_most = 0.2;  // The share of the output's items that one run may remove.
};

// The options `append` and `prune`.
struct Retention {
    bool append = false;
    Pruning prune{};
};

// How the state treats an output.
struct OutputRules {
    enum class Documents {
        none,
        shared,     // Several items may give records to one document.
        exclusive,  // A document belongs to one item, as a file's name does.
        last_wins,  // The same, but an item may take a document from another.
    };

    Retention retention{};
    Documents documents = Documents::none;
    // open() undoes whatever came after the mark. Then no batch has to be stored before it is applied, and
    // the sink gets its batches at once, also while the output is withheld.
    bool rolls_back = false;

    // When each item is a shared document, named by its key, or else by its file's path or a digest.
    enum class ItemDocuments { never, below_queue, always };
    ItemDocuments item_documents = ItemDocuments::never;
};

SinkFactory as_sink(DurableSinkFactory make_sink);

// Drives a sink in a graph that tracks no items: all records are one batch, which is published at the end.
// Each document that the run gives replaces the one that is there.
WorkFactory without_state(SinkFactory make_sink, OutputRules rules, StageOptions options = {},
                          bool is_fresh = false);

}  // namespace weirline
