#include "limit_keys.hpp"

#include <weirline/stage_kind.hpp>

#include <weirline/suggest.hpp>
#include <weirline/text.hpp>

#include <charconv>
#include <cmath>

namespace weirline::yaml {
namespace {

bool says(const Config& config, std::string_view word) { return ascii_lower(trim(config.text)) == word; }
// So that a param can switch a bound off.
bool is_off(const Config& config) { return says(config, "unbounded") || says(config, "none"); }

std::optional<std::size_t> as_count(const Config& config, std::size_t least = 1) {
    std::size_t count = 0;
    if (ConfigProblems().attempt([&] { read_config(config, count); }) && count >= least) return count;
    return std::nullopt;
}

std::optional<Bytes> as_size(const Config& config) {
    const std::optional<Bytes> bytes = parse_bytes(trim(config.text));
    return bytes && bytes->count > 0 ? bytes : std::nullopt;
}

// A number from 0 up that is followed by `unit`.
std::optional<double> number_in(std::string_view text, std::string_view unit = "") {
    text = trim(text);
    double number = 0;
    const auto [rest, problem] = std::from_chars(text.data(), text.data() + text.size(), number);
    if (problem != std::errc() || !std::isfinite(number) || number < 0) return std::nullopt;
    text.remove_prefix(static_cast<std::size_t>(rest - text.data()));
    return ascii_lower(trim(text)) == unit ? std::optional(number) : std::nullopt;
}

std::size_t read_most(const Config& config, std::size_t least) {
    if (says(config, "unbounded")) return no_bound;
    if (const auto count = as_count(config, least)) return *count;
    reject(config, "a number from " + std::to_string(least) + " up, or unbounded");
}

std::optional<Rate> read_plain_rate(const Config& config) {
    if (is_off(config)) return std::nullopt;
    if (const auto rate = parse_rate(config.text)) return rate;
    reject(config, "a rate above 0, such as 50/s, 60/min or 1000/h");
}

std::function<double(const Record&)> read_amount(const Config& expression, const Registry& registry) {
    if (!registry.compile_formula) throw ConfigError(expression, "this program has no expressions");
    return [formula = registry.compile_formula(expression)](const Record& record) {
        const Json value = formula(record);
        if (const auto number = number_in(value.text())) return *number;
        throw StageError(
            "limit", "the cost is " + std::string(describe(value.type())) + ", and not a number from 0 up");
    };
}

// With a registry, it may be an expression.
Cost read_cost(const Config& config, const Registry* registry) {
    Template cost;
    read_config(config, cost);
    if (cost.is_literal() && !number_in(cost.prefix())) {
        if (registry == nullptr || config.text.starts_with('-'))
            reject(config, R"(a number, or a field such as "{{tokens}}")");
        return [amount = read_amount(config, *registry)](const Value& item) {
            return amount(item.as<Record>());
        };
    }
    return [cost](const Value& item) {
        const std::string text = cost.render(item.as<Record>());
        if (const auto number = number_in(text)) return *number;
        throw StageError("limit", "a call's cost is a number from 0 up, not " + in_quotes(text));
    };
}

// These may stand inside a rate's map, or beside a shared limit's rate.
struct Pacing : RateKeys {
    std::optional<std::size_t> burst;
    const Registry* registry = nullptr;

    RateKeys completed(const Config& at, bool has_quota = false) && {
        const bool lacks_rate = !rate && at.find("rate") == nullptr && at.find("limit") == nullptr;
        if (lacks_rate && (burst || (cost && at.find("quota") == nullptr)))
            throw ConfigError(at, R"("burst" and "cost" need a "rate")");
        if (rate && burst) rate->burst = static_cast<double>(*burst);
        return {rate, rate || has_quota ? std::move(cost) : nullptr};
    }
};

template <class Keys>
OptionSet<Keys>& add_pacing(OptionSet<Keys>& keys) {
    return keys.option("burst", &Pacing::burst, "How many may start at once after a quiet time.", at_least(1))
        .add({"cost", "What each call counts for.", {}},
             [](const Config& config, Pacing& pacing) { pacing.cost = read_cost(config, pacing.registry); });
}

std::optional<Breaker> read_breaker(const Config& config) {
    Breaker breaker;
    if (bool wanted = false; ConfigProblems().attempt([&] { read_config(config, wanted); }))
        return wanted ? std::optional(breaker) : std::nullopt;
    OptionSet<Breaker>()
        .option("after", &Breaker::after, "The failures in a row that open it.", at_least(1))
        .option("pause", &Breaker::pause, "The time between probes.", at_least(1))
        .add({"give_up", "How long records wait for a probe to succeed.", {}},
             [](const Config& time, Breaker& into) { into.give_up = read_time_limit(time); })
        .read(config, breaker, "\"breaker\"");
    return breaker;
}

struct LimitKeys : Pacing {
    std::optional<std::size_t> concurrency;
    std::optional<Breaker> breaker;
    std::optional<Template> per;
    std::optional<Quota> quota;
    std::optional<Config> actual;
    Config shared;  // The registry reads it.
};

void read_quota(const Config& config, LimitKeys& keys) {
    if (is_off(config)) return;
    std::string text = ascii_lower(config.text);
    std::erase_if(text, [](char letter) { return letter == '_' || letter == ' '; });
    const std::size_t slash = text.find('/');
    const std::optional<double> amount = number_in(std::string_view(text).substr(0, slash));
    Quota quota{.amount = amount.value_or(0), .is_monthly = text.ends_with("/month")};
    if (slash != std::string::npos && !quota.is_monthly)
        quota.per = parse_rate("1" + text.substr(slash)).value_or(Rate{.per = {}}).per;
    if (!amount || (quota.per && *quota.per < std::chrono::seconds(1)))
        reject(config, "a number such as 2000000, or one for a time such as 10000/day or 50/month");
    keys.quota = quota;
}

void read_per(const Config& config, LimitKeys& keys) {
    if (says(config, "host")) return;
    read_config(config, keys.per);
    if (keys.per->is_literal()) reject(config, R"(host, or a field such as "{{account}}")");
}

}  // namespace

Concurrency read_concurrency(const Config& config) {
    if (says(config, "cores")) return cores;
    if (says(config, "auto")) return automatic;
    if (says(config, "unbounded")) return unbounded;
    if (const auto count = as_count(config)) return *count;
    reject(config, "a number from 1 up, cores, auto or unbounded");
}

Buffer read_buffer(const Config& config) {
    if (config.kind == Config::Kind::map) {
        Buffer buffer;
        OptionSet<Buffer>()
            .add({"items", "The most items that may wait.", {}},
                 [](const Config& items, Buffer& into) { into.items = read_most(items, 1); })
            .add({"bytes", "The most bytes that they may hold.", {}},
                 [](const Config& bytes, Buffer& into) { into.bytes = read_memory(bytes); })
            .read(config, buffer, "\"buffer\"");
        return buffer;
    }
    if (says(config, "unbounded")) return unbounded;
    if (const auto count = as_count(config)) return *count;
    if (const auto bytes = as_size(config)) return *bytes;
    reject(config, "a number from 1 up, a size such as 8MiB, {items: …, bytes: …} or unbounded");
}

Bytes read_memory(const Config& config) {
    if (says(config, "unbounded")) return {no_bound};
    if (const auto bytes = as_size(config)) return *bytes;
    reject(config, "a size above 0, such as 256MiB, or unbounded");
}

Duration read_time_limit(const Config& config) {
    if (is_off(config)) return forever;
    const std::optional<Duration> time = parse_duration(trim(config.text));
    if (!time || *time == Duration())
        reject(config, "a time above 0, such as 250ms, 10s or 5m, or unbounded");
    return std::min(*time, forever);
}

RateKeys read_rate(const Config& config) {
    if (config.kind != Config::Kind::map) return {read_plain_rate(config), nullptr};
    Pacing pacing;
    OptionSet<Pacing> keys;
    keys.add({"limit", "The rate.", required},
             [](const Config& rate, Pacing& into) { into.rate = read_plain_rate(rate); });
    add_pacing(keys).read(config, pacing, "\"rate\"");
    return std::move(pacing).completed(config);
}

Retry read_retry(const Config& config) {
    const auto read_attempts = [](const Config& attempts, Retry& retry) {
        retry.attempts = as_count(attempts).value_or(0);
        if (retry.attempts == 0) reject(attempts, "a number of attempts from 1 up, the first try included");
    };
    const auto read_budget = [](const Config& budget, Retry& retry) {
        const auto percent =
            says(budget, "unbounded") ? std::optional(HUGE_VAL) : number_in(budget.text, "%");
        if (!percent) reject(budget, "a share such as 20%, or unbounded");
        retry.budget = *percent / 100;
    };
    Retry retry{.attempts = usual_attempts};
    if (config.kind != Config::Kind::map) {
        read_attempts(config, retry);
        return retry;
    }
    OptionSet<Retry>()
        .add({"attempts", "The most calls for one record.", {}}, read_attempts)
        .option("backoff", &Retry::backoff, "The longest first wait. It doubles.")
        .option("max_backoff", &Retry::max_backoff, "The longest wait.")
        .add({"budget", "Retries, as a share of first attempts.", {}}, read_budget)
        .add({"queue", "The records that may wait without a slot.", {}},
             [](const Config& queue, Retry& into) { into.queue = read_most(queue, 0); })
        .add({"within", "The latest start of an attempt, from the first.", {}},
             [](const Config& time, Retry& into) { into.within = read_time_limit(time); })
        .read(config, retry, "\"retry\"");
    if (config.find("max_backoff") == nullptr) retry.max_backoff = std::max(retry.max_backoff, retry.backoff);
    return retry;
}

Footprint read_footprint(const Config& config) {
    if (const auto bytes = parse_bytes(trim(config.text))) return {.fixed = *bytes};
    if (const auto times = number_in(config.text, "x")) return {.times_input = *times};
    reject(config, "a size such as 20MiB, or a multiple of the input such as 8x");
}

AbortAbove read_abort_above(const Config& config) {
    if (is_off(config)) return {};
    if (const auto count = as_count(config, 0)) return {.count = count};
    const auto percent = number_in(config.text, "%");
    if (!percent || *percent > 100) reject(config, "a number of records, or a share such as 10%");
    return {.share = *percent / 100};
}

NamedLimit read_limit(const Config& config, const Registry& registry, Shard shard) {
    LimitKeys given;
    given.registry = &registry;
    OptionSet<LimitKeys> keys;
    keys.add({"concurrency", "The most calls at once, over all its stages.", {}},
             [](const Config& calls, LimitKeys& into) { into.concurrency = read_most(calls, 1); })
        .add({"rate", "The starts of calls, over all its stages.", {}},
             [](const Config& rate, LimitKeys& into) {
                 RateKeys read = read_rate(rate);
                 into.rate = read.rate;
                 if (read.cost) into.cost = std::move(read.cost);
             })
        .add({"breaker", "Waits out an outage.", {}},
             [](const Config& breaker, LimitKeys& into) { into.breaker = read_breaker(breaker); })
        .add({"per", "Keeps the limit apart for each host, or each value of a field.", {}}, read_per)
        .add({"quota", "The most that its calls may cost: in all, or as in 10000/day.", {}}, read_quota)
        .option("actual", &LimitKeys::actual, "An expression for what a call has really cost.")
        .option("shared", &LimitKeys::shared,
                "A NATS server's URL, through which every process that names it keeps this one rate.");
    add_pacing(keys).read(config, given, "the limit " + in_quotes(config.key));

    const RateKeys pacing = Pacing(given).completed(config, given.quota.has_value());
    if (given.quota) given.quota->amount /= static_cast<double>(shard.count);
    Limit limit({.name = config.key,
                 .concurrency = given.concurrency,
                 .rate = pacing.rate,
                 .breaker = given.breaker,
                 .quota = given.quota});
    if (given.actual && config.find("rate") == nullptr && config.find("quota") == nullptr)
        throw ConfigError(*given.actual, R"("actual" needs a "rate" or a "quota")");
    if (given.actual) limit = limit.actual<Record>(read_amount(*given.actual, registry));
    if (pacing.cost) limit = limit.cost<Value>(pacing.cost);
    if (given.per)
        limit = limit.per<Record>([key = *given.per](const Record& item) { return key.render(item); });
    const Config* per = config.find("per");
    return {limit, per == nullptr ? "" : given.per ? per->text : "host"};
}

void share_rates(const Config* limits, const Registry& registry, std::vector<NamedLimit>& named,
                 ConfigProblems& problems) {
    for (NamedLimit& one : named) {
        LimitOptions options = one.limit.options();
        const Config* entry = limits == nullptr ? nullptr : limits->find(options.name);
        const Config* shared = entry == nullptr ? nullptr : entry->find("shared");
        // So that a param can switch it off.
        if (shared == nullptr ||
            (shared->children.empty() && (shared->text.empty() || shared->text == "none")))
            continue;
        problems.attempt([&] {
            if (entry->find("rate") == nullptr)
                throw ConfigError(*shared,
                                  R"("shared" needs a "rate"; "max_pending" bounds a group's calls)");
            if (!registry.share_rate) throw ConfigError(*shared, "this program cannot share a rate");
            if (!options.rate) return;
            options.sharing = registry.share_rate(*shared, options);
            one.limit = detail::counted_at(one.limit, Limit(options));
        });
    }
}

}  // namespace weirline::yaml

void weirline::read_config(const Config& config, Pruning& value) {
    if (config.kind != Config::Kind::map) return read_config(config, value.is_on);
    value.is_on = true;
    OptionSet<Pruning>()
        .add({"at_most", "The largest share of the items that one run may remove.", {}},
             [](const Config& share, Pruning& into) {
                 const auto percent = yaml::number_in(share.text, "%");
                 if (!percent || *percent > 100) reject(share, "a share such as 20%");
                 into.at_most = *percent / 100;
             })
        .read(config, value, "\"prune\"");
}
