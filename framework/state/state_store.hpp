#pragma once

#include "schema.hpp"

#include <weirline/error.hpp>

#include <exception>
#include <mutex>

namespace weirline::state {

// The state's database during one run. All changes between two checkpoints are one transaction.
class StateStore {
public:
    // Holds the database against other threads. SQLite may end a transaction at an error, and a later change
    // would then stand alone, so an exception that passes an Access closes the store for good.
    class Access {
    public:
        explicit Access(StateStore& store) : store_(store), lock_(store.mutex_) {
            if (std::exchange(store.has_given_up_, true))
                throw StageError("state", "cannot write the state in " + store.folder_, Severity::fatal);
            store.database_.begin();
        }
        Access(const Access&) = delete;
        ~Access() { store_.has_given_up_ = std::uncaught_exceptions() > exceptions_; }

        Database& operator*() const { return store_.database_; }
        Database* operator->() const { return &store_.database_; }

    private:
        StateStore& store_;
        const std::lock_guard<std::mutex> lock_;
        const int exceptions_ = std::uncaught_exceptions();
    };

    StateStore(std::string folder, Database database)
        : folder_(std::move(folder)), database_(std::move(database)) {}

    Access lock() { return Access(*this); }
    // For the parts whose callers hold an Access, and for when no other thread runs.
    Database& database() { return database_; }

    // After an error: back to the last checkpoint, for good.
    void give_up() {
        const std::lock_guard lock(mutex_);
        has_given_up_ = true;
        database_.roll_back();
    }

private:
    const std::string folder_;
    std::mutex mutex_;
    Database database_;
    bool has_given_up_ = false;
};

}  // namespace weirline::state
