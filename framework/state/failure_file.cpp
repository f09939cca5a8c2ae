#include "failure_io.hpp"

#include <weirline/detail/failure_file.hpp>
#include <weirline/simple_work.hpp>

namespace weirline {
namespace {

class FailureFile final : public StageWork {
public:
    FailureFile(std::string path, std::shared_ptr<const Secrets> secrets)
        : writer_(std::move(path)), secrets_(std::move(secrets)) {}

    std::unique_ptr<Worker> make_worker() override {
        return worker_from([this](Call& call) {
            writer_.add(state::describe_failure(call, *secrets_));
            return Step::done;
        });
    }

    void finish() override { writer_.replace(); }
    void publish() override { writer_.remove(); }

private:
    state::FailureWriter writer_;
    const std::shared_ptr<const Secrets> secrets_;
};

}  // namespace

std::string failure_bodies_folder(const std::string& path) { return path + ".bodies"; }

WorkFactory failure_file(std::string path, std::shared_ptr<const Secrets> secrets) {
    return [path = std::move(path), secrets = std::move(secrets)] {
        return std::make_unique<FailureFile>(path, secrets);
    };
}

}  // namespace weirline
