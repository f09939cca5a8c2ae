#include <weirline/output_file.hpp>
#include <weirline/runner.hpp>
#include <weirline/stages.hpp>

#include <fstream>

using namespace weirline;

struct SnapshotOptions : Retention {
    std::string path = "snapshot.txt";
};

// The file's first line has the writer and its last batch. Each further line has an owner and a record.
class Snapshot final : public Sink {
public:
    explicit Snapshot(std::string path) : path_(std::move(path)) {}

    SinkStatus open(const Recovery& recovery, const std::stop_token& /*stop*/) override {
        std::ifstream file(path_);
        file >> writer_ >> last_batch_;
        if (recovery.is_fresh || writer_ != recovery.writer) last_batch_ = 0;
        writer_ = recovery.writer;
        std::string record;
        for (Owner owner = 0; last_batch_ > 0 && file >> owner && std::getline(file >> std::ws, record);)
            records_.emplace(owner, record);
        return {.last_batch = last_batch_};
    }

    void encode(const Record& record, Entry& entry) override { append_json(entry.bytes, record); }

    void apply(const Batch& batch, const std::stop_token& /*stop*/) override {
        batch.each_change([this](const Change& change) {
            if (change.kind == Change::Kind::add) records_.emplace(change.part.owner, change.entry);
            if (change.kind == Change::Kind::remove) records_.erase(change.part.owner);
        });
        last_batch_ = batch.number;
        publish();
    }

    // One rename commits the records together with the batch's number.
    void publish() override {
        std::string text = writer_ + ' ' + std::to_string(last_batch_) + '\n';
        for (const auto& [owner, record] : records_) text += std::to_string(owner) + ' ' + record + '\n';
        OutputFile file(path_, {});
        std::ignore = file.write(text);
        file.finish();
        file.publish();
    }

private:
    const std::string path_;
    std::string writer_;
    std::uint64_t last_batch_ = 0;
    std::multimap<Owner, std::string> records_;
};

void build_snapshot(const SnapshotOptions& options, StageDraft& draft) {
    draft.writes("path", options.path);
    draft.output([options] { return std::make_unique<Snapshot>(options.path); }, {.retention = options});
    draft.needs_state = true;
}

int main(int argc, char** argv) {
    Registry registry = builtin_stages();
    const auto options = OptionSet<SnapshotOptions>()
                             .option("path", &SnapshotOptions::path, "The file.")
                             .option("prune", &Retention::prune, "Removes what has left the input.");
    registry.kinds.push_back(
        define_stage("snapshot", Role::sink, "Keeps a few records in one file.", options, build_snapshot));
    return run_command_line(argc, argv, registry);
}
