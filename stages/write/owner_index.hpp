#pragma once

#include <weirline/growing_file.hpp>
#include <weirline/sink.hpp>

namespace weirline::stages {

// Says whose bytes are where in a file. It is a log of two numbers at a time: the step to the next owner, and
// how many bytes that owner has added, before compression. No bytes means that all its earlier ones have to
// go.
class OwnerIndex {
public:
    // Without a mark it starts empty.
    OwnerIndex(const std::string& path, std::optional<std::string> mark);

    void add(Owner owner, std::uint64_t bytes);
    void remove(Owner owner);
    std::string sync();
    // Visits the file's stretches in order, each with whether it stays. Call sync() first.
    void each_stretch(const std::function<void(Owner, std::uint64_t bytes, bool stays)>& visit) const;

private:
    void end_stretch();
    void write(Owner owner, std::uint64_t bytes);
    void each_entry(const std::function<void(Owner, std::uint64_t bytes)>& visit) const;

    Notes unheard_;
    std::optional<GrowingFile> file_;
    std::string block_;
    Owner written_owner_ = no_owner;
    Owner owner_ = no_owner;
    std::uint64_t bytes_ = 0;
};

}  // namespace weirline::stages
