#pragma once

#include "lib/http/http_call.hpp"
#include "lib/models/embedding_service.hpp"
#include "lib/models/protocol.hpp"

namespace weirline::stages {

struct TextToEmbed {
    std::string_view text;                // Valid UTF-8. It stays where it is until the results are taken.
    std::optional<std::size_t> tokens{};  // By default, an estimate.
};

// Embeds a list of texts from within a Worker's steps: from the cache where it can, and otherwise with
// one request for each call, so that every request passes the stage's limits.
//
//     if (call.starting()) embedder.start(texts);
//     if (const Step step = embedder.step(call); step != Step::done) return step;
//     for (Embedding& one : embedder.take()) ...
class Embedder {
public:
    Embedder(EmbeddingService& service, RequestBounds bounds);

    void start(std::vector<TextToEmbed> texts);
    // Gives Step::wait or Step::again, for the worker to return, or Step::done. It throws only a transient
    // StageError, and a step after that repeats the latest request. Other errors are among the results.
    Step step(Call& call);
    // Call it from Worker::abandon(). It keeps what it has, in case the call is tried again.
    void abandon() noexcept;
    // One for each text, in order. Before Step::done, some are not settled.
    std::vector<Embedding> take();

private:
    using Group = std::vector<std::size_t>;  // The texts of one request.
    using Outcome = RequestWindow::Outcome;
    // A request for a harmless text, which goes ahead of the first group. It shows who is at fault.
    enum class Probe {
        none,
        of_options,  // Texts were rejected, and none has been accepted yet.
        of_health,   // The first group was answered with 500.
    };

    bool consult_cache(Call& call);
    void form_groups();
    std::size_t tokens_of(std::size_t index) const;
    std::size_t id_of(const Group& group) const;
    bool send(Call& call);
    bool receive(Call& call);
    void leave_window(Outcome outcome);
    void accept(const std::string& body, Call& call);
    void handle_failure(Error error);
    void handle_server_error(const Error& error);
    void handle_rejection(const Error& error);
    void blame_first_group();
    void split(const Group& group);
    void fail_all(const Error& error);
    void fail(const Group& group, const Error& error);
    Group take_group();

    EmbeddingService& service_;
    const RequestBounds bounds_;
    HttpCall http_;
    JsonParser parser_;
    std::shared_ptr<Cache::Errand> errand_;

    std::vector<TextToEmbed> texts_;
    std::vector<Embedding> results_;
    std::vector<Digest> keys_;
    std::vector<std::size_t> first_alike_;  // Of equal texts, only the first is looked up or sent.
    std::deque<Group> groups_;
    Probe probe_ = Probe::none;
    std::optional<Error> server_error_;  // The first group's, if the service was up just before it.
    std::optional<RequestWindow::Request> in_window_;
    bool awaits_window_ = false;
    bool has_seen_service_up_ = false;
    bool has_groups_ = false;
    bool has_asked_ = false;
    std::size_t rejections_ = 0;
    std::size_t result_bytes_ = 0;
};

}  // namespace weirline::stages
