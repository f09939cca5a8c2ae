#include "lib/models/embedder.hpp"

#include <map>
#include <numeric>
#include <random>

namespace weirline::stages {
namespace {

using Standing = EmbeddingService::Standing;
using Verb = Cache::Errand::Verb;

// A request and both of its halves.
constexpr std::size_t rejections_before_probe = 3;
// Most such errors pass, and then the request need not be split.
constexpr std::size_t server_errors_before_probe = 2;
// A service that rejects this would reject any text.
constexpr std::string_view probe_text = "hello";

bool may_blame_an_input(long status, const Complaint& complaint) {
    return status == 400 || status == 413 || status == 422 ||
           ((status == 429 || status == 500) && complaint.says_too_large);
}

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
    probe_ = Probe::none;
    server_error_.reset();
    has_groups_ = has_seen_service_up_ = false;
    rejections_ = result_bytes_ = 0;

    first_alike_.resize(texts_.size());
    std::iota(first_alike_.begin(), first_alike_.end(), 0);
    std::map<Digest, std::size_t> seen;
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
    if (std::exchange(awaits_window_, false)) {
        // The request gets a call of its own, with a whole timeout and a fresh look at the limits.
        call.waive_cost();
        return Step::again;
    }
    if (!errand_ && !groups_.empty()) {
        has_asked_ = true;
        if ((!http_.is_under_way() && !send(call)) || !receive(call)) return Step::wait;
    }
    // What was paid for is on disk before anything else can go wrong.
    if (errand_ && !errand_->done) return Step::wait;
    errand_.reset();
    if (!has_asked_) call.waive_cost();
    return groups_.empty() ? Step::done : Step::again;
}

void Embedder::abandon() noexcept {
    http_.abandon();
    leave_window(Outcome::timeout);
    awaits_window_ = false;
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
        std::vector<CacheEntry> wanted;
        for (std::size_t index = 0; index < keys_.size(); ++index) {
            if (first_alike_[index] == index) wanted.push_back({keys_[index]});
        }
        errand_ = service_.cache()->post(Verb::find, std::move(wanted), call.waker());
    }
    if (!errand_->done) return false;
    std::size_t bytes = 0;
    for (const CacheEntry& stored : errand_->entries) bytes += bytes_to_parse(stored.bytes);
    if (!call.hold(bytes)) return false;

    std::size_t found = 0;
    auto stored = errand_->entries.begin();
    for (std::size_t index = 0; index < keys_.size(); ++index) {
        if (first_alike_[index] != index) continue;
        const std::string& numbers = (stored++)->bytes;
        try {
            Json vector = numbers.empty() ? Json() : parser_.parse(numbers);
            if (!is_vector(vector)) continue;
            results_[index].vector = vector.packed();
            result_bytes_ += results_[index].vector.byte_size();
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
        const std::size_t tokens = tokens_of(index);
        if (groups_.empty() || groups_.back().size() == most_items || tokens > room) {
            groups_.emplace_back();
            room = bounds_.tokens;
        }
        groups_.back().push_back(index);
        room -= std::min(tokens, room);
    }
    has_groups_ = true;
}

std::size_t Embedder::tokens_of(std::size_t index) const {
    return texts_[index].tokens.value_or(estimate_tokens(texts_[index].text));
}

// A retry may form its groups anew, and the one that failed is then the first again.
std::size_t Embedder::id_of(const Group& group) const {
    return std::hash<std::string_view>()(texts_[group.front()].text);
}

// Returns false if the call has to wait.
bool Embedder::send(Call& call) {
    if (!call.hold(result_bytes_)) return false;
    RequestWindow& window = service_.window();
    if (const std::size_t most = window.most_texts(); groups_.front().size() > most) {
        const Group whole = take_group();
        const auto cut = whole.begin() + static_cast<std::ptrdiff_t>(most);
        groups_.emplace_front(cut, whole.end());
        groups_.emplace_front(whole.begin(), cut);
    }
    RequestWindow::Request load{id_of(groups_.front())};
    // The probe takes the place of an attempt, so an outage costs no more calls than without it.
    const std::size_t errors_needed =
        std::clamp<std::size_t>(service_.options().attempts - 1, 1, server_errors_before_probe);
    if (probe_ == Probe::none && window.server_errors(load.id) >= errors_needed) probe_ = Probe::of_health;

    std::vector<std::string_view> texts;
    std::string probe(probe_text);
    // A gateway's cache could answer a text that it knows, though the service behind it is down.
    if (probe_ == Probe::of_health) probe += " " + std::to_string(std::random_device()());
    if (probe_ != Probe::none) texts.push_back(probe);
    for (std::size_t place = 0; probe_ == Probe::none && place < groups_.front().size(); ++place)
        texts.push_back(texts_[groups_.front()[place]].text);
    load.texts = texts.size();
    for (const std::string_view text : texts) load.tokens += estimate_tokens(text);
    awaits_window_ = !window.try_enter(load, call);
    if (awaits_window_) return false;
    in_window_ = load;
    http_.send(service_.request_for(texts), call);
    return true;
}

bool Embedder::receive(Call& call) {
    try {
        const bool is_whole = http_.receive(call);
        // Calls that wait for the window may hold the memory that this answer waits for.
        if (is_whole || http_.is_accepted()) leave_window(Outcome::success);
        if (!is_whole) return false;
    } catch (const StageError& error) {
        if (error.error().severity == Severity::fatal) throw;
        if (error.error().code == 429) call.waive_quota();
        handle_failure(error.error());
        return true;
    }
    if (!call.hold(result_bytes_ + bytes_to_parse(http_.response().body))) return false;
    accept(http_.take().body, call);
    return true;
}

void Embedder::leave_window(Outcome outcome) {
    if (!in_window_) return;
    service_.window().leave(*in_window_, outcome);
    in_window_.reset();
}

void Embedder::accept(const std::string& body, Call& call) {
    service_.standing = Standing::accepted;
    if (const Probe probe = std::exchange(probe_, Probe::none); probe != Probe::none) {
        if (probe == Probe::of_health) blame_first_group();
        return;
    }
    const Group group = take_group();
    EmbeddingsAnswer answer;
    try {
        const Json data = parser_.parse(body);
        if (call.settles_costs()) call.settle_cost(Value::of(Record({{"data", data}})));
        answer = read_answer(data, group.size(), service_.options().dimensions);
    } catch (const StageError& error) {
        return fail(group, http_.explained(error.error()));
    }
    if (answer.tokens > 0) call.notes().count("tokens used", answer.tokens);

    std::vector<CacheEntry> paid_for;
    for (std::size_t place = 0; place < group.size(); ++place) {
        Embedding& result = results_[group[place]] = std::move(answer.embeddings[place]);
        if (result.error) {
            result.error = http_.explained(*result.error);
        } else if (service_.cache() != nullptr) {
            paid_for.push_back({keys_[group[place]], to_json(result.vector)});
        }
        result.vector = result.vector.packed();
        result_bytes_ += result.vector.byte_size();
    }
    if (!paid_for.empty()) errand_ = service_.cache()->post(Verb::keep, std::move(paid_for), call.waker());
}

void Embedder::handle_failure(Error error) {
    const Complaint complaint = read_complaint(http_.complaint(error));
    const bool is_rejection = error.kind == "http" && may_blame_an_input(error.code, complaint);
    error = http_.explained(std::move(error), complaint.message);
    http_.abandon();
    // A 413 that says when to come back is about the moment.
    if (complaint.quota_is_spent || (is_rejection && error.code != 413)) {
        error.severity = Severity::permanent;
        error.retry_after.reset();
    }
    if (error.severity == Severity::transient) {
        if (error.code == 500 && !error.retry_after) return handle_server_error(error);
        leave_window(Outcome::other_transient);
        server_error_.reset();
        throw StageError(error);
    }
    leave_window(Outcome::rejection);
    const bool was_probe = std::exchange(probe_, Probe::none) != Probe::none;
    if (is_rejection && was_probe) {
        Standing untried = Standing::untried;
        service_.standing.compare_exchange_strong(untried, Standing::refused);
    }
    if (!is_rejection || was_probe || complaint.blames_options || service_.standing == Standing::refused)
        return fail_all(error);
    handle_rejection(error);
}

// The cause may be an outage, or a text that the model cannot take.
void Embedder::handle_server_error(const Error& error) {
    leave_window(Outcome::server_error);
    const bool may_be_outage = !has_seen_service_up_ && service_.options().attempts > 1;
    if (probe_ != Probe::none || may_be_outage) {
        has_seen_service_up_ = false;
        server_error_.reset();
        throw StageError(error);
    }
    if (has_seen_service_up_)
        server_error_ = Error{.kind = error.kind, .message = error.message, .code = error.code};
    probe_ = Probe::of_health;
}

// The probe has shown that the service is up. A text fails for good only between two such probes.
void Embedder::blame_first_group() {
    has_seen_service_up_ = true;
    const std::optional<Error> error = std::exchange(server_error_, std::nullopt);
    if (groups_.front().size() > 1) {
        split(take_group());
    } else if (error) {
        fail(take_group(), *error);
    }
}

void Embedder::handle_rejection(const Error& error) {
    const Group group = take_group();
    if (group.size() > 1) {
        split(group);
    } else {
        fail(group, error);
    }
    if (++rejections_ == rejections_before_probe && service_.standing == Standing::untried &&
        !groups_.empty())
        probe_ = Probe::of_options;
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

void Embedder::fail_all(const Error& error) {
    while (!groups_.empty()) fail(take_group(), error);
}

Embedder::Group Embedder::take_group() {
    Group group = std::move(groups_.front());
    groups_.pop_front();
    return group;
}

}  // namespace weirline::stages
