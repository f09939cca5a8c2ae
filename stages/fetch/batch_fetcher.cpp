// One request for many records. Each record stays an item of its own, in failures and in the cache too.

#include "fetch/fetcher.hpp"

#include <weirline/suggest.hpp>

#include <map>

namespace weirline::stages {
namespace {

class BatchFetcher final : public Worker {
public:
    explicit BatchFetcher(const FetchShared& shared)
        : shared_(shared),
          options_(shared.options),
          batch_(options_.batch.value_or(RequestBatching())),
          names_(options_.names()),
          http_(shared.client, options_, shared.facts.secrets),
          reader_(shared) {}

    Step step(Call& call) override {
        if (call.starting()) is_charged_ = false;
        // A retry is for the records that have no result yet.
        if (call.starting() || phase_ == Phase::idle) begin(call);
        if (phase_ == Phase::looking) return look(call);
        if (phase_ == Phase::keeping) return errand_->done ? end() : Step::wait;
        if (open_.empty()) {
            call.waive_cost();
            return end();
        }
        Response response;
        try {
            if (phase_ == Phase::sending) send(call);
            if (!http_.receive(call)) return Step::wait;
            response = http_.take();
            return share_out(response, call);
        } catch (const StageError& trouble) {
            const Error error = http_.explained(trouble.error(), http_.complaint(trouble.error()));
            if (error.kind == "expect") http_.suspect_token(response.body);
            if (http_.end_failed(call) || error.kind == "expect") may_repeat_ = true;
            for (const std::size_t index : open_) call.fail_at(index, error);
            return end();
        }
    }

    void abandon() noexcept override {
        may_repeat_ = http_.abandon() || may_repeat_;
        end();
    }
    bool may_repeat() const noexcept override { return may_repeat_; }

private:
    enum class Phase { idle, looking, sending, receiving, keeping };

    static const Record& record_at(Call& call, std::size_t index) {
        return call.input_at(index).as<Record>();
    }

    Step end() {
        phase_ = Phase::idle;
        errand_.reset();
        reader_.begin();
        return Step::done;
    }

    Request request_for(const std::vector<std::size_t>& indexes, Call& call) const {
        Record lists;
        for (const std::string& name : names_) {
            Json::Array values;
            for (const std::size_t index : indexes) {
                const Record& record = record_at(call, index);
                values.push_back(name == "@batch" ? fields_of(record)
                                                  : value_in(record, name.substr(name.find('.') + 1)));
            }
            lists.set(name, std::move(values));
        }
        return options_.render(lists);
    }

    static Json fields_of(const Record& record) {
        Json::Object fields;
        for (const Record::Field& field : record.fields()) fields.push_back({field.name, field.value});
        return fields;
    }

    static const Json& value_in(const Record& record, const std::string& name) {
        const Json& value = record.at(FieldPath(name));
        if (value.is(Json::Type::null))
            throw StageError("missing_field", "the field " + in_quotes(name) + " is null");
        return value;
    }

    // A record that cannot be part of the request fails alone.
    void begin(Call& call) {
        open_.clear();
        keys_.assign(call.batch_size(), {});
        std::vector<CacheEntry> wanted;
        for (std::size_t index = 0; index < call.batch_size(); ++index) {
            try {
                const Request own = request_for({index}, call);
                for (const auto& [answer_field, field] : batch_.match)
                    value_in(record_at(call, index), field.text());
                if (shared_.cache != nullptr)
                    wanted.push_back({keys_[index] = reader_.cache_key(own, call.origin_at(index))});
                open_.push_back(index);
            } catch (const StageError& error) {
                call.fail_at(index, error.error());
            }
        }
        may_repeat_ = true;
        phase_ = shared_.cache != nullptr ? Phase::looking : Phase::sending;
        if (phase_ == Phase::looking)
            errand_ = shared_.cache->post(Cache::Errand::Verb::find, std::move(wanted), call.waker());
    }

    Step look(Call& call) {
        if (!errand_->done) return Step::wait;
        std::size_t bytes = 0;
        for (const CacheEntry& entry : errand_->entries) bytes += entry.bytes.size();
        if (!call.hold(bytes)) return Step::wait;
        auto entry = errand_->entries.begin();
        std::vector<std::size_t> missed;
        for (const std::size_t index : open_) {
            std::optional<Response> kept =
                reader_.from_cache(std::move((entry++)->bytes), call.origin_at(index));
            kept ? give(index, *kept, call) : missed.push_back(index);
        }
        const std::size_t hits = open_.size() - missed.size();
        open_ = std::move(missed);
        if (hits > 0) call.notes().count("answers taken from the cache", hits);
        if (open_.empty()) return end();
        phase_ = Phase::sending;
        if (std::exchange(is_charged_, true)) return step(call);
        call.charge_next_call();
        return Step::again;
    }

    void send(Call& call) {
        Request request = request_for(open_, call);
        http_.name(request);
        if (!request.url.is_among(options_.hosts))
            throw StageError("host", request.url.host() + " is not in \"hosts\"");
        may_repeat_ = request.idempotent;
        http_.send(std::move(request), call);
        phase_ = Phase::receiving;
    }

    // For each open record, its entry or null.
    std::vector<const Json*> entries_in(const Json& data, Call& call) const {
        const Json* const list = batch_.answers ? find_path(data, *batch_.answers) : &data;
        if (list == nullptr || !list->is(Json::Type::array)) {
            throw StageError(
                "batch", batch_.answers ? "the answer has no list " + in_quotes(batch_.answers->text())
                                        : R"(the answer is no list; give the path of its list in "answers")");
        }
        std::vector<const Json*> entries;
        if (batch_.match.empty()) {
            if (list->array().size() != open_.size()) {
                throw StageError("batch", "the answer has " + std::to_string(list->array().size()) +
                                              " entries for " + std::to_string(open_.size()) +
                                              R"( records, so none can be told from another; give "match")");
            }
            for (const Json& entry : list->array())
                entries.push_back(entry.is(Json::Type::null) ? nullptr : &entry);
            return entries;
        }
        std::map<std::vector<std::string>, const Json*> by_key;
        for (const Json& entry : list->array()) {
            std::vector<std::string> key;
            for (const auto& [answer_field, field] : batch_.match) {
                if (const Json* value = find_path(entry, FieldPath(answer_field)))
                    key.push_back(to_text(*value));
            }
            by_key.emplace(std::move(key), &entry);
        }
        for (const std::size_t index : open_) {
            std::vector<std::string> key;
            for (const auto& [answer_field, field] : batch_.match)
                key.push_back(to_text(record_at(call, index).at(field)));
            entries.push_back(by_key[key]);
        }
        return entries;
    }

    Step share_out(Response& response, Call& call) {
        reader_.begin();
        reader_.settle_cost(record_at(call, open_.front()), response, call);
        for (const std::size_t index : open_) reader_.check(record_at(call, index), response);
        const std::vector<const Json*> entries = entries_in(reader_.data(response), call);
        std::erase_if(response.headers,
                      [](const auto& header) { return header.first.starts_with("content-"); });
        response.headers.emplace_back("content-type", "application/json");
        // The whole request's URL would put every other record's id into each.
        response.url = response.url.resolve(response.url.path());
        std::vector<CacheEntry> paid_for;
        for (std::size_t place = 0; place < open_.size(); ++place) {
            if (entries[place] == nullptr) {
                call.fail_at(open_[place],
                             http_.explained({"no_answer", "the answer has no entry for this record"}));
                continue;
            }
            response.body = to_json(*entries[place]);
            if (shared_.cache != nullptr)
                paid_for.push_back({keys_[open_[place]], reader_.cache_entry(response)});
            give(open_[place], response, call);
        }
        if (paid_for.empty()) return end();
        errand_ = shared_.cache->post(Cache::Errand::Verb::keep, std::move(paid_for), call.waker());
        phase_ = Phase::keeping;
        return Step::wait;
    }

    void give(std::size_t index, Response& response, Call& call) const {
        Record record = record_at(call, index);
        reader_.add_to(record, response, std::nullopt, call.notes());
        call.emit_at(index, std::move(record));
    }

    const FetchShared shared_;
    const FetchOptions& options_;
    const RequestBatching batch_;
    const std::vector<std::string> names_;
    HttpCall http_;
    AnswerReader reader_;
    bool may_repeat_ = true;
    bool is_charged_ = false;

    Phase phase_ = Phase::idle;
    std::vector<std::size_t> open_;  // The records that have no result yet.
    std::vector<Digest> keys_;
    std::shared_ptr<Cache::Errand> errand_;
};

}  // namespace

std::unique_ptr<Worker> make_batch_fetcher(const FetchShared& shared) {
    return std::make_unique<BatchFetcher>(shared);
}

}  // namespace weirline::stages
