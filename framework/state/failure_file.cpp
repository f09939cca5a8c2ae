#include <weirline/failure_file.hpp>
#include <weirline/output_file.hpp>
#include <weirline/record.hpp>

#include <filesystem>
#include <fstream>
#include <optional>

namespace weirline {
namespace {

namespace fs = std::filesystem;

constexpr int format_version = 1;

class FailureFile final : public StageWork {
public:
    FailureFile(std::string path, std::shared_ptr<const Secrets> secrets)
        : path_(std::move(path)),
          bodies_(failure_bodies_folder(path_)),
          unfinished_bodies_(bodies_ + std::string(OutputFile::unfinished_suffix)),
          secrets_(std::move(secrets)) {}

    std::unique_ptr<Worker> make_worker() override { return std::make_unique<Writer>(*this); }

    void finish() override {
        if (!file_) return;
        file_->finish();
        if (file_->is_direct()) return;
        fs::remove_all(bodies_);
        if (bodies_written_ > 0) fs::rename(unfinished_bodies_, bodies_);
        file_->publish();
    }

    void publish() override {
        if (file_ || OutputFile::is_direct(path_) || !fs::is_regular_file(path_)) return;
        fs::remove(path_);
        fs::remove_all(bodies_);
    }

private:
    class Writer final : public Worker {
    public:
        explicit Writer(FailureFile& owner) : owner_(owner) {}
        Step step(Call& call) override {
            owner_.add(call.input().as<Failure>());
            return Step::done;
        }

    private:
        FailureFile& owner_;
    };

    void add(const Failure& failure) {
        // Failures are still written after a cancellation, so this file gets no token.
        if (!file_) file_.emplace(path_, std::stop_token());
        const Record none;
        const Record& record = failure.input.holds<Record>() ? failure.input.as<Record>() : none;
        Json::Object fields;
        for (const Record::Field& field : record.fields()) fields.push_back({field.name, field.value});
        Json::Object line{{"version", format_version},
                          {"item", failure.item},
                          {"stage", failure.stage},
                          {"error", Json::Object{{"kind", failure.error.kind},
                                                 {"message", secrets_->hide(failure.error.message)}}},
                          {"attempts", failure.attempts},
                          {"emitted", failure.emitted},
                          {"record", std::move(fields)},
                          {"body", {}}};
        if (record.body && !file_->is_direct()) {
            line.back().value = save_body(record.body);
            line.push_back({"body_type", record.body->type});
            line.push_back({"body_name", secrets_->hide(record.body->name)});
        }
        if (!file_->write(to_json(std::move(line)) + '\n')) {
            throw StageError("io", "nobody reads the failures in " + path_, Severity::fatal);
        }
    }

    std::string save_body(const std::shared_ptr<const Body>& body) {
        // The records made from one document share its body, and tend to fail in a row.
        if (last_body_.lock() != body) {
            if (bodies_written_ == 0) {
                fs::remove_all(unfinished_bodies_);
                fs::create_directories(unfinished_bodies_);
            }
            const std::string path = unfinished_bodies_ + "/" + std::to_string(++bodies_written_);
            std::ofstream file(path, std::ios::binary);
            if (!(file << body->bytes << std::flush))
                throw StageError("io", describe_errno("write", path), Severity::fatal);
            last_body_ = body;
        }
        return bodies_ + "/" + std::to_string(bodies_written_);
    }

    const std::string path_;
    const std::string bodies_;
    const std::string unfinished_bodies_;
    const std::shared_ptr<const Secrets> secrets_;
    std::optional<OutputFile> file_;
    std::weak_ptr<const Body> last_body_;
    std::uint64_t bodies_written_ = 0;
};

}  // namespace

std::string failure_bodies_folder(const std::string& path) { return path + ".bodies"; }

WorkFactory failure_file(std::string path, std::shared_ptr<const Secrets> secrets) {
    return [path = std::move(path), secrets = std::move(secrets)] {
        return std::make_unique<FailureFile>(path, secrets);
    };
}

}  // namespace weirline
