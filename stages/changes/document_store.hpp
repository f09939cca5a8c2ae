#pragma once

#include <weirline/database.hpp>
#include <weirline/sink.hpp>

namespace weirline::stages {

// A copy of the documents that the program has been given. A change to one item has to be sent with all the
// other records of its document, and the program's store cannot be asked for those.
class DocumentStore {
public:
    // An empty path makes a temporary one.
    DocumentStore(const std::string& path, std::string writer);

    std::uint64_t last_batch();
    // Takes the changes in, and notes their documents as unsent. A new writer replaces all documents.
    void take(const Batch& batch);

    // They come in the order of their first change since they were last sent.
    struct Unsent {
        std::int64_t number = 0;
        std::string document;
    };
    std::optional<Unsent> unsent_after(std::int64_t number);
    void each_record(const std::string& document, const std::function<void(std::string_view)>& visit);
    void mark_sent(std::int64_t up_to);

private:
    void take(const Change& change);

    Database database_;
    const std::string writer_;
};

}  // namespace weirline::stages
