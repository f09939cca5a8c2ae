#pragma once

#include "fetch/answers.hpp"
#include "lib/http/http_call.hpp"

namespace weirline::stages {

// One slot of a fetch stage. It makes a record's only request, or one for each of its pages. With a cache,
// each request is two calls: a look, which passes the limits by, and after a miss the request itself.
class Fetcher final : public Worker {
public:
    explicit Fetcher(const FetchShared& shared)
        : shared_(shared),
          options_(shared.options),
          http_(shared.client, shared.options, shared.facts.secrets),
          reader_(shared) {}

    Step step(Call& call) override;
    void abandon() noexcept override;
    bool may_repeat() const noexcept override { return may_repeat_; }

private:
    enum class Phase { preparing, looking, sending, receiving, keeping };

    void prepare(const Record& record, Call& call);
    Step look(Record& record, Call& call);
    Step receive(Record& record, Call& call);
    Step give(Record& record, Call& call);
    Step give_page(Record record, Call& call);

    const FetchShared shared_;
    const FetchOptions& options_;
    HttpCall http_;
    AnswerReader reader_;
    bool may_repeat_ = true;

    Phase phase_ = Phase::preparing;
    Request request_;
    Digest key_{};
    std::shared_ptr<Cache::Errand> errand_;
    Response response_;

    std::optional<Pager> pager_;
    std::optional<Error> paging_error_;  // Given after the page that caused it.
    bool has_given_page_ = false;
};

// One slot of a fetch stage with `batch`.
std::unique_ptr<Worker> make_batch_fetcher(const FetchShared& shared);

}  // namespace weirline::stages
