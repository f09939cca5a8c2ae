#pragma once

#include "chunk/splitter.hpp"

#include <weirline/record.hpp>
#include <weirline/work.hpp>

namespace weirline::stages {

struct ChunkRule : SplitRule {
    FieldPath field{"text"};
    std::optional<bool> markdown;
};

// Gives a record for each piece of its input's text.
class Chunker final : public Worker {
public:
    explicit Chunker(const ChunkRule& rule) : rule_(rule), splitter_(rule) {}

    Step step(Call& call) override;

    // The parts of a step, for a worker that first finds the seams.
    std::string_view text_of(Call& call) const;
    Markup markup_of(Call& call) const;
    void begin(Call& call, const Seams* seams = nullptr);
    Step give_next(Call& call);

private:
    const Json& headings();
    void take_pages(Call& call);
    std::size_t page_at(std::size_t point) const;

    const ChunkRule& rule_;
    Splitter splitter_;
    std::size_t index_ = 0;
    // The chunks of a section share one list.
    Headings listed_;
    Json list_;
    std::vector<std::size_t> page_starts_;
    std::optional<Json> doc_;  // The input's, if it has to be without that list.
};

}  // namespace weirline::stages
