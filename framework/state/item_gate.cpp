#include "item_gate.hpp"

#include "folder.hpp"

#include <weirline/simple_work.hpp>

namespace weirline::state {
namespace {

using detail::bytes_of;
using detail::digest_of;

constexpr std::string_view gate_suffix = " (items)";
// Deep enough that skipping is not mostly the waking of threads.
constexpr Buffer gate_buffer{256, mebibytes(1)};

class Gate final : public StageWork {
public:
    explicit Gate(GateSettings settings)
        : settings_(std::move(settings)), keeper_(settings_.keepers ? settings_.keepers->get() : nullptr) {}

    void open(const StageSetup& /*setup*/) override {
        if (const auto& folder = settings_.surveyed_folder; folder && has_database(*folder))
            surveyed_.emplace(open_database(*folder));
    }

    std::unique_ptr<Worker> make_worker() override {
        return worker_from([this](Call& call) {
            pass(call);
            return Step::done;
        });
    }

private:
    void pass(Call& call) {
        auto& record = call.input().as<Record>();
        Identity identity = identify(record, call.notes());
        if (static_cast<std::uint64_t>(detail::first_bits_of(identity.id)) % settings_.shard.count !=
            settings_.shard.index)
            return;
        const std::uint64_t number = arrived_++;
        if (arrived_ >= settings_.most_items) call.tracking().end_items();
        if (number >= settings_.most_items) return;
        if (settings_.gives_keys && is_known_by_content(record))
            identity.id = digest_of({bytes_of(identity.id), std::to_string(count_repeat(identity.id))});
        if (settings_.surveyed_folder) return survey(call, identity);

        std::shared_ptr<KeyedItem> item;
        if (keeper_) {
            Keeper::Admission admission = keeper_->admit(identity, call.stop_token());
            if (!admission.item) return call.tracking().skip_item(admission.had_failed);
            if (keeper_->acknowledges()) admission.item->receipt.emplace(call.defer_settling());
            item = std::move(admission.item);
        } else {
            item = std::make_shared<KeyedItem>();
        }
        item->number = number;
        if (settings_.gives_keys) item->key = key_for(identity);
        read_body(record, *item);
        call.tracking().begin_item(std::move(item));
        const std::size_t bytes = record.byte_size();
        call.emit_value(std::move(call.input()), bytes);
    }

    void survey(Call& call, const Identity& identity) {
        const auto earlier = surveyed_ ? surveyed_->take(identity) : std::nullopt;
        if (earlier && earlier->version == identity.version)
            return call.tracking().skip_item(earlier->has_failures);
        call.tracking().begin_item(std::make_shared<KeyedItem>());
        call.emit(Record());
    }

    static void read_body(Record& record, TrackedItem& item) try {
        if (!record.body || !record.body->unread) return;
        const Body& body = *record.body;
        if (body.unread->size > largest_loaded_file.count) return;
        record.body = std::make_shared<const Body>(Body{body.read_all(), body.type, body.name});
    } catch (...) {
        item.settle(true, false);
        throw;
    }

    bool is_known_by_content(const Record& record) const {
        return !settings_.own.key && !(settings_.follows_keys && record.key) &&
               !(record.body && record.body->unread);
    }

    // The order of a file's columns is no part of a row.
    void append_content(const Record& record) {
        if (std::ranges::is_sorted(record.fields(), {}, &Record::Field::name))
            return append_json(text_, record);
        Json::Object fields;
        fields.reserve(record.fields().size());
        for (const Record::Field& field : record.fields()) fields.push_back({field.name, field.value});
        std::ranges::sort(fields, {}, &Json::Member::name);
        append_json(text_, Json(std::move(fields)));
    }

    Identity identify(const Record& record, Notes& notes) {
        const FileStamp* file = record.body && record.body->unread ? &*record.body->unread : nullptr;
        text_.clear();
        if (settings_.own.key) {
            text_ = settings_.own.key->render(record);
        } else if (settings_.follows_keys && record.key) {
            text_ = *record.key;
        } else if (file != nullptr) {
            text_ = record.body->name;
        } else {
            append_content(record);
        }
        Identity identity{is_known_by_content(record) && record.body
                              ? digest_of({settings_.stage, text_, record.body->loaded})
                              : digest_of({settings_.stage, text_})};
        if (settings_.own.version) {
            const std::string version = settings_.own.version->render(record);
            if (version.empty() && keeper_)
                notes.warn(R"("version" is empty for some items, so only --fresh sees a change in those)");
            identity.version = detail::first_bits_of(digest_of({version}));
        } else if (file != nullptr) {
            identity.version = detail::first_bits_of(
                digest_of({std::to_string(file->size), std::to_string(file->changed_ns)}));
        }
        return identity;
    }

    // Equal lines are two items, so they need two keys.
    std::int64_t count_repeat(const detail::Digest& id) {
        if (!repeats_) {
            repeats_.emplace("");
            repeats_->script(
                "PRAGMA journal_mode = OFF; PRAGMA cache_size = -16000; CREATE TABLE seen(id BLOB PRIMARY "
                "KEY, times INTEGER) WITHOUT ROWID; BEGIN");
        }
        return *repeats_->number(
            "INSERT INTO seen VALUES (?, 1) ON CONFLICT DO UPDATE SET times = times + 1 RETURNING times",
            {detail::Blob{bytes_of(id)}});
    }

    // A changed item gets a new key, or a service would take it for a repeat.
    static std::string key_for(const Identity& identity) {
        return detail::to_hex(digest_of({bytes_of(identity.id), std::to_string(identity.version)}));
    }

    const GateSettings settings_;
    const std::shared_ptr<Keeper> keeper_;
    std::optional<DoneItems> surveyed_;
    std::optional<detail::Database> repeats_;
    std::uint64_t arrived_ = 0;
    std::string text_;
};

}  // namespace

std::string gate_name(const std::string& stage) { return stage + std::string(gate_suffix); }

std::string owner_of(const std::string& stage) {
    return stage.substr(0, stage.size() - (stage.ends_with(gate_suffix) ? gate_suffix.size() : 0));
}

StagePlan item_gate(GateSettings settings) {
    return {.name = gate_name(settings.stage),
            .kind = "items",
            .execution = Execution::blocking,
            .options = {.concurrency = 1, .buffer = gate_buffer},
            .from = {settings.stage},
            .make_work = [settings] { return std::make_unique<Gate>(settings); },
            .wiring = {.begins_items = true, .part_of = settings.stage}};
}

}  // namespace weirline::state
