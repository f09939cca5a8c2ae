#pragma once

#include "crawl/frontier.hpp"

#include <weirline/stage_kind.hpp>

#include <unordered_map>

namespace weirline::stages {

// What the two halves of a crawl share during one run. The lister is a source, which hands visits out, and is
// the only one to use the frontier. The visitors make the requests.
class CrawlRun {
public:
    CrawlRun(CrawlOptions crawl_options, std::shared_ptr<const PipelineFacts> pipeline_facts,
             std::string stage)
        : options(std::move(crawl_options)), facts(std::move(pipeline_facts)), stage_(std::move(stage)) {}

    // The lister's step.
    Step list(Call& call);
    // Any thread may call these. A visit's number is that of the lister's output.
    std::shared_ptr<Visit> visit(std::uint64_t number);
    // Does nothing if the visit has finished already.
    void finish(const Settlement& how);
    // After the last call of both halves.
    void close();

    const CrawlOptions options;
    const std::shared_ptr<const PipelineFacts> facts;
    Scope scope{options};
    // These are set before the first step.
    std::shared_ptr<KnownItems> items;
    Notes* notes = nullptr;

private:
    AnswerStore open_answers() const;
    void conclude_finished(TimePoint now);

    const std::string stage_;
    std::optional<Frontier> frontier_;
    std::uint64_t listed_ = 0;

    std::mutex mutex_;
    std::unordered_map<std::uint64_t, std::shared_ptr<Visit>> under_way_;
    std::vector<std::shared_ptr<Visit>> finished_;
    Waker waker_;
};

}  // namespace weirline::stages
