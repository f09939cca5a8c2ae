#pragma once

namespace weirline {

class Record;

// What the state knows of a source's items, for a source that pays for each one that it reads. A record needs
// only the fields that its key and its version use. For one thread at a time, while the run is under way.
class KnownItems {
public:
    enum class Standing {
        unknown,
        due,   // The state has the item, and would run this record.
        done,  // The record would be skipped, so it needs no body.
    };

    virtual ~KnownItems() = default;

    virtual Standing standing(const Record& record) = 0;
    // The item is in the input and cannot be read now, so it keeps its records.
    virtual void keep(const Record& record) = 0;
};

}  // namespace weirline
