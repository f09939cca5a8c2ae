#pragma once

#include "decode/bookmark.hpp"
#include "lib/formats/content.hpp"

#include <deque>

namespace weirline::stages {

// What a walk has found: a record's worth, a part that failed, or the failure of the whole input.
struct Finding {
    std::string_view field{};  // Where `content` belongs.
    Json content{};
    Json doc{};
    std::optional<Error> error{};
    std::shared_ptr<const Body> body{};  // Of a part that failed.
    bool ends_input = false;
};

// Goes through one input, depth first, a step at a time. It holds one part of each container that it is in.
class Walk {
public:
    // `doc` is what is known of the input already, and `address` its URL.
    Walk(DecodeContext context, std::shared_ptr<const Body> body, Bookmark start, Json::Object doc,
         std::string address);
    Walk(const Walk&) = delete;
    ~Walk();

    // Not every step finds something. Call it only once memory_wanted() is held, and where it may wait
    // if must_wait().
    std::optional<Finding> step() noexcept;
    bool is_done() const { return frames_.empty(); }
    std::size_t memory_wanted() const { return memory_; }
    // For the disk, or for another process.
    bool must_wait() const;

private:
    // The input or a part. All but the last are open containers.
    struct Frame {
        Content content;
        std::string path;
        Json::Object doc;
        std::size_t given_before = 0;
        bool is_identified = false;
        bool is_ready = false;   // It is loaded, if it has to be, and its memory is held.
        std::size_t memory = 0;  // Its own and that of the frames round it.
        std::size_t parts = 0;
        std::unique_ptr<Container> container{};
    };

    std::optional<Finding> advance();
    std::optional<Finding> take_part();
    std::optional<Finding> decode();
    bool prepare(Frame& frame);
    bool holds(std::size_t bytes);
    void leave();
    Finding fail(Error error);

    DecodeContext context_;
    const Bookmark start_;
    const std::string address_;
    const bool is_on_disk_;
    std::deque<Frame> frames_;
    std::size_t given_ = 0;
    std::size_t memory_ = 0;
};

}  // namespace weirline::stages
