#include "shared_keys.hpp"

#include <weirline/text.hpp>

namespace weirline::yaml {
namespace {

bool says(const Config& config, std::string_view word) { return ascii_lower(config.text) == word; }

std::optional<std::size_t> as_count(const Config& config) {
    std::size_t count = 0;
    if (ConfigProblems().attempt([&] { read_config(config, count); }) && count > 0) return count;
    return std::nullopt;
}

Concurrency read_concurrency(const Config& config) {
    if (says(config, "cores")) return cores;
    if (const auto count = as_count(config)) return *count;
    reject(config, "a number from 1 up, or cores");
}

Buffer read_buffer(const Config& config) {
    Buffer buffer;
    if (config.kind == Config::Kind::map) {
        OptionSet<Buffer>()
            .option("items", &Buffer::items, "The most items that may wait.", at_least(1))
            .option("bytes", &Buffer::bytes, "The most bytes that they may hold.", at_least(1))
            .read(config, buffer, "\"buffer\"");
        return buffer;
    }
    if (const auto count = as_count(config)) return *count;
    if (const auto bytes = parse_bytes(config.text); bytes && bytes->count > 0) return *bytes;
    reject(config, "a number from 1 up, a size such as 8MiB, or {items: …, bytes: …}");
}

void read_failures(const Config& config, FileKeys& keys) {
    OptionSet<FailureKeys>()
        .choice("policy", &FailureKeys::policy, "What a failed record means for the rest.",
                {{"partial", FailurePolicy::partial}, {"fail-fast", FailurePolicy::fail_fast}})
        .option("to", &FailureKeys::to, "The file of failed records.")
        .read(config, keys.failures, "\"failures\"");
}

}  // namespace

OptionSet<FileKeys> file_keys() {
    return OptionSet<FileKeys>()
        .option("name", &FileKeys::name, "The pipeline's name. By default, the file's stem.")
        .option("params", &FileKeys::params, "Defaults for ${name}.")
        .option("stages", &FileKeys::stages, "The stages, from source to sink.", required)
        .option("grace", &FileKeys::grace, "How long started items may take to finish after a signal.")
        .option("ordered", &FileKeys::ordered, "Makes every stage ordered.")
        .add({"failures", "The failure policy, and where failed records go.", {}}, read_failures);
}

OptionSet<StageKeys> stage_keys() {
    return OptionSet<StageKeys>()
        .option("name", &StageKeys::name, "Used by `from`, in errors and in the report.")
        .option("from", &StageKeys::from, "The stage that feeds this one, or a list to merge.")
        .option("when", &StageKeys::when, "Makes this stage a branch: an expression, or `otherwise`.")
        .add({"concurrency", "The most calls at once.", {}},
             [](const Config& config, StageKeys& keys) { keys.concurrency = read_concurrency(config); })
        .add({"buffer", "The bound of the edge into this stage.", {}},
             [](const Config& config, StageKeys& keys) { keys.buffer = read_buffer(config); })
        .option("ordered", &StageKeys::ordered, "Outputs leave in the order in which inputs came.")
        .option("timeout", &StageKeys::timeout, "The longest that one attempt may take.", at_least(1));
}

}  // namespace weirline::yaml
