#include "embed/embedder.hpp"

#include <map>
#include <numeric>

namespace weirline::stages {
namespace {

using Standing = EmbeddingService::Standing;
using Verb = VectorCache::Errand::Verb;

// A request and both of its halves.
constexpr std::size_t rejections_before_probe = 3;
// A service that rejects this would reject any text.
constexpr std::string_view probe_text = "hello";

bool may_blame_an_input(long status) { return status == 400 || status == 413 || status == 422; }

// The text, the parser's copy and index, and a Json for each number.
std::size_t bytes_to_parse(std::string_view json) {
    return 3 * json.size() + sizeof(Json) * static_cast<std::size_t>(std::ranges::count(json, ','));
}

}  // namespace

Embedder::Embedder(EmbeddingService& service, RequestBounds bounds)
    : service_(service), bounds_(bounds), http_(service.client(), service.settings(), service.secrets()) {}

void Embedder::start(std::vector<TextToEmbed> texts) {
    has_asked_ = false;
    abandon();
    texts_ = std::move(texts);
    results_.assign(texts_.size(), {});
    keys_.clear();
    groups_.clear();
    has_groups_ = false;
    rejections_ = result_bytes_ = 0;

    first_alike_.resize(texts_.size());
    std::iota(first_alike_.begin(), first_alike_.end(), 0);
    std::map<detail::Digest, std::size_t> seen;
    for (std::size_t index = 0; index < texts_.size(); ++index) {
        const std::string_view text = texts_[index].text;
        if (text.empty()) results_[index].error = Error{"empty", "empty text has no embedding"};
        if (service_.cache() == nullptr) continue;
        first_alike_[index] = seen.emplace(keys_.emplace_back(service_.key_of(text)), index).first->second;
    }
}

Step Embedder::step(Call& call) {
    if (!has_groups_) {
        if (service_.cache() != nullptr && !consult_cache(call)) return Step::wait;
        form_groups();
    }
    if (!errand_ && !groups_.empty() && !make_request(call)) return Step::wait;
    // What was paid for is on disk before anything else can go wrong.
    if (errand_ && !errand_->done) return Step::wait;
    errand_.reset();
    if (!has_asked_) call.waive_cost();
    return groups_.empty() ? Step::done : Step::again;
}

void Embedder::abandon() noexcept {
    http_.abandon();
    errand_.reset();
}

std::vector<Embedding> Embedder::take() {
    for (std::size_t index = 0; index < results_.size(); ++index) {
        if (first_alike_[index] != index) results_[index] = results_[first_alike_[index]];
    }
    return std::exchange(results_, {});
}

bool Embedder::consult_cache(Call& call) {
    if (!errand_) {
        std::vector<StoredVector> wanted;
        for (std::size_t index = 0; index < keys_.size(); ++index) {
            if (first_alike_[index] == index) wanted.push_back({keys_[index]});
        }
        errand_ = service_.cache()->post(Verb::find, std::move(wanted), call.waker());
    }
    if (!errand_->done) return false;
    std::size_t bytes = 0;
    for (const StoredVector& stored : errand_->vectors) bytes += bytes_to_parse(stored.numbers);
    if (!call.hold(bytes)) return false;

    std::size_t found = 0;
    auto stored = errand_->vectors.begin();
    for (std::size_t index = 0; index < keys_.size(); ++index) {
        if (first_alike_[index] != index) continue;
        const std::string& numbers = (stored++)->numbers;
        try {
            Json vector = numbers.empty() ? Json() : parser_.parse(numbers);
            if (!is_vector(vector)) continue;
            result_bytes_ += vector.byte_size();
            results_[index].vector = std::move(vector);
            ++found;
        } catch (const StageError&) {
            // A damaged entry is asked for again, and replaced.
        }
    }
    if (found > 0) call.notes().count("vectors taken from the cache", found);
    errand_.reset();
    return true;
}

void Embedder::form_groups() {
    const std::size_t most_items = std::min(bounds_.items, RequestBounds::most_items);
    std::size_t room = 0;
    for (std::size_t index = 0; index < texts_.size(); ++index) {
        if (first_alike_[index] != index || results_[index].is_settled()) continue;
        const std::size_t tokens = texts_[index].tokens.value_or(estimate_tokens(texts_[index].text));
        if (groups_.empty() || groups_.back().size() == most_items || tokens > room) {
            groups_.emplace_back();
            room = bounds_.tokens;
        }
        groups_.back().push_back(index);
        room -= std::min(tokens, room);
    }
    has_groups_ = true;
}

bool Embedder::make_request(Call& call) {
    has_asked_ = true;
    if (!http_.is_under_way()) {
        if (!call.hold(result_bytes_)) return false;
        std::vector<std::string_view> texts;
        for (const std::size_t index : groups_.front()) texts.push_back(texts_[index].text);
        if (texts.empty()) texts.push_back(probe_text);
        http_.send(service_.request_for(texts), call);
    }
    try {
        if (!http_.receive(call)) return false;
    } catch (const StageError& error) {
        handle_failure(error.error());
        return true;
    }
    if (!call.hold(result_bytes_ + bytes_to_parse(http_.response().body))) return false;
    accept(http_.take().body, call);
    return true;
}

void Embedder::accept(const std::string& body, Call& call) {
    service_.standing = Standing::accepted;
    const Group group = take_group();
    if (group.empty()) return;
    EmbeddingsAnswer answer;
    try {
        answer = read_answer(parser_.parse(body), group.size(), service_.options().dimensions);
    } catch (const StageError& error) {
        return fail(group, http_.explained(error.error()));
    }
    if (answer.tokens > 0) call.notes().count("tokens used", answer.tokens);

    std::vector<StoredVector> paid_for;
    for (std::size_t place = 0; place < group.size(); ++place) {
        Embedding& result = results_[group[place]] = std::move(answer.embeddings[place]);
        result_bytes_ += result.vector.byte_size();
        if (result.error) {
            result.error = http_.explained(*result.error);
        } else if (service_.cache() != nullptr) {
            paid_for.push_back({keys_[group[place]], to_json(result.vector)});
        }
    }
    if (!paid_for.empty()) errand_ = service_.cache()->post(Verb::keep, std::move(paid_for), call.waker());
}

void Embedder::handle_failure(Error error) {
    const bool is_rejection = error.kind == "http" && may_blame_an_input(http_.response().status);
    const Complaint complaint = read_complaint(http_.complaint(error));
    error = http_.explained(std::move(error), complaint.message);
    http_.abandon();
    if (complaint.quota_is_spent) error = {error.kind, error.message};
    if (error.severity == Severity::transient) throw StageError(error);

    const Group group = take_group();
    if (is_rejection && group.empty()) {
        Standing untried = Standing::untried;
        service_.standing.compare_exchange_strong(untried, Standing::refused);
    }
    if (!is_rejection || complaint.blames_options || service_.standing == Standing::refused) {
        fail(group, error);
        while (!groups_.empty()) fail(take_group(), error);
        return;
    }
    if (group.size() > 1) {
        split(group);
    } else {
        fail(group, error);
    }
    if (++rejections_ == rejections_before_probe && service_.standing == Standing::untried &&
        !groups_.empty())
        groups_.emplace_front();
}

// The halves go last, so that good texts are not kept waiting by the search for a bad one.
void Embedder::split(const Group& group) {
    const auto middle = group.begin() + std::ssize(group) / 2;
    groups_.emplace_back(group.begin(), middle);
    groups_.emplace_back(middle, group.end());
}

void Embedder::fail(const Group& group, const Error& error) {
    for (const std::size_t index : group) results_[index].error = error;
}

Embedder::Group Embedder::take_group() {
    Group group = std::move(groups_.front());
    groups_.pop_front();
    return group;
}

}  // namespace weirline::stages
