#include "failed_record.hpp"

#include "identity.hpp"
#include "item_gate.hpp"
#include "record_key.hpp"

#include <weirline/output_file.hpp>
#include <weirline/privacy.hpp>
#include <weirline/suggest.hpp>

#include <fmt/format.h>

#include <charconv>
#include <filesystem>

namespace weirline::state {
namespace {

constexpr std::uint64_t line_version = 2;
constexpr std::size_t longest_name = 200;
constexpr std::uint64_t highest_code = std::numeric_limits<int>::max();

[[noreturn]] void wrong(std::string_view name, std::string_view expected) {
    throw StageError("json", in_quotes(name) + " must be " + std::string(expected));
}

std::string text_in(const Json& object, std::string_view name) {
    const Json* value = object.find(name);
    if (value == nullptr || value->is(Json::Type::null)) return {};
    if (!value->is(Json::Type::string)) wrong(name, "text");
    return std::string(value->text());
}

std::uint64_t count_in(const Json& object, std::string_view name) {
    const Json* value = object.find(name);
    if (value == nullptr) return 0;
    std::uint64_t count = 0;
    const std::string_view digits = value->text();
    const auto [end, problem] = std::from_chars(digits.begin(), digits.end(), count);
    if (problem != std::errc() || end != digits.end() || count >= no_bound) wrong(name, "a whole number");
    return count;
}

bool is_true_in(const Json& object, std::string_view name) {
    const Json* value = object.find(name);
    return value != nullptr && value->is_true();
}

// A download that is too large for the state becomes a file, which the failure names as it would any other.
std::shared_ptr<const Body> keep_download(const Body& body, const Settings& settings) {
    namespace fs = std::filesystem;
    if (OutputFile::is_direct(settings.failure_path)) return nullptr;
    const fs::path folder = fs::absolute(failure_downloads_folder(settings.failure_path)) /
                            fmt::format("{:016x}", static_cast<std::uint64_t>(digest_of_bytes(body)));
    const std::string name = settings.secrets->hide(fs::path(body.name).filename());
    const fs::path path =
        folder / (name.empty() || name.starts_with('.') || name.size() > longest_name ? "body" : name);
    std::error_code missing;
    if (fs::file_size(path, missing) != body.size()) {
        make_folders_for(path);
        Privacy::of(settings.output_paths).protect(folder.parent_path());
        fs::copy_file(body.path(), path, fs::copy_options::overwrite_existing);
        append_durably(path, "");
        sync_folder_of(path);
    }
    return std::make_shared<const Body>(Body{"", body.type, path, body.unread});
}

}  // namespace

FailedRecord describe_failure(Call& call, const Settings& settings) {
    const Secrets& secrets = *settings.secrets;
    auto& failure = call.input().as<Failure>();
    FailedRecord failed{failure.item,
                        {failure.stage, failure.after, failure.emitted, failure.failed_parts},
                        {.kind = failure.error.kind,
                         .message = secrets.hide(failure.error.message),
                         .severity = failure.error.severity,
                         .code = failure.error.code},
                        failure.attempts,
                        key_at(call.origin())};
    failed.postmark = postmark_at(call.origin());
    if (secrets.hide(failure.resume_point) == failure.resume_point)
        failed.at.resume_point = failure.resume_point;
    if (failed.at.stage != owner_of(failed.at.stage)) failed.at.after = failed.at.stage;
    failed.at.stage = owner_of(failed.at.stage);
    failed.at.after = owner_of(failed.at.after);
    if (failure.input.holds<Record>()) failed.record = std::move(failure.input.as<Record>());
    auto& body = failed.record.body;
    if (body && body->spool) body = keep_download(*body, settings);
    if (body && secrets.hide(body->name) != body->name)
        body = std::make_shared<const Body>(
            Body{body->loaded, body->type, secrets.hide(body->name), body->unread});
    return failed;
}

std::string to_line(const FailedRecord& failed, const std::string& body_path) {
    Json::Object fields;
    for (const Record::Field& field : failed.record.fields()) fields.push_back({field.name, field.value});
    Json::Object error{{"kind", failed.error.kind}, {"message", failed.error.message}};
    if (failed.error.code > 0) error.push_back({"code", failed.error.code});
    if (failed.error.severity == Severity::transient) error.push_back({"transient", true});
    Json::Object line{{"version", line_version},     {"item", failed.item},
                      {"stage", failed.at.stage},    {"error", std::move(error)},
                      {"attempts", failed.attempts}, {"emitted", failed.at.emitted},
                      {"record", std::move(fields)}, {"body", body_path.empty() ? Json() : Json(body_path)}};
    const bool is_unread = failed.record.body && failed.record.body->unread;
    if (is_unread) line.push_back({"body_unread", failed.record.body->unread->size});
    if (is_unread || !body_path.empty()) {
        line.push_back({"body_type", failed.record.body->type});
        line.push_back({"body_name", failed.record.body->name});
    }
    if (failed.at.failed_parts > 0) line.push_back({"failed_parts", failed.at.failed_parts});
    if (!failed.at.resume_point.empty()) line.push_back({"resume_point", failed.at.resume_point});
    if (!failed.at.after.empty()) line.push_back({"after", failed.at.after});
    if (!failed.key.empty()) line.push_back({"key", failed.key});
    if (failed.postmark && failed.postmark->mark > 0) {
        line.push_back({"mark", std::to_string(failed.postmark->mark)});
        line.push_back({"edition", failed.postmark->edition});
    }
    if (failed.record.since) line.push_back({"since", failed.record.since->value});
    if (failed.record.finds_any_case()) line.push_back({"any_case", true});
    if (failed.record.is_from_public_address) line.push_back({"public", true});
    if (const auto& job = failed.job) {
        line.push_back({"job", Json::Object{{"inputs", job->inputs},
                                            {"outputs", job->outputs},
                                            {"published", failed.is_published}}});
    }
    return to_json(std::move(line));
}

FailedRecord from_line(std::string_view line, JsonParser& parser, std::string& body_path) {
    const Json json = parser.parse(line);
    if (const std::uint64_t version = count_in(json, "version"); version == 0 || version > line_version)
        wrong("version", "1 or 2; this is not a failure file, or it is from a newer weirline");
    const Json* record = json.find("record");
    if (record == nullptr || !record->is(Json::Type::object)) wrong("record", "an object");
    const Json error = json.find("error") == nullptr ? Json() : *json.find("error");

    FailedRecord failed{
        count_in(json, "item"),
        {text_in(json, "stage"), text_in(json, "after"), count_in(json, "emitted"),
         count_in(json, "failed_parts"), text_in(json, "resume_point")},
        {.kind = text_in(error, "kind"),
         .message = text_in(error, "message"),
         .severity = is_true_in(error, "transient") ? Severity::transient : Severity::permanent,
         .code = static_cast<int>(count_in(error, "code") % highest_code)},
        count_in(json, "attempts"),
        text_in(json, "key"),
        Record::restored(record->object(), is_true_in(json, "any_case"))};
    failed.record.is_from_public_address = is_true_in(json, "public");
    if (const Json* since = json.find("since"))
        failed.record.since = std::make_shared<const Cursor>(Cursor{0, *since});
    if (json.find("mark") != nullptr) {
        failed.postmark =
            std::make_shared<const Postmark>(Postmark{static_cast<std::int64_t>(count_in(json, "mark")),
                                                      static_cast<std::int64_t>(count_in(json, "edition"))});
    }
    if (const Json* job = json.find("job")) {
        failed.job = Job{text_in(*job, "inputs"), text_in(*job, "outputs")};
        failed.is_published = is_true_in(*job, "published");
    }
    if (failed.at.stage.empty()) wrong("stage", "the name of a stage");
    body_path = text_in(json, "body");
    std::optional<FileStamp> unread;
    if (json.find("body_unread") != nullptr) unread = FileStamp{count_in(json, "body_unread")};
    if (unread || !body_path.empty()) {
        failed.record.body = std::make_shared<const Body>(
            Body{"", text_in(json, "body_type"), text_in(json, "body_name"), unread});
    }
    return failed;
}

}  // namespace weirline::state
