#include "quota_file.hpp"

#include <weirline/files.hpp>
#include <weirline/text.hpp>

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <filesystem>
#include <sstream>

namespace weirline::state {
namespace {

// One line of a fixed length, which is overwritten in place: the format's version, the period and the sum.
// A write survives a kill at once. Syncing each would take as long as a call, so that is done for each
// hundredth of the quota.
class QuotaFile final : public QuotaLedger {
public:
    QuotaFile(std::string path, double amount) : path_(std::move(path)), sync_step_(amount / 100) {}
    QuotaFile(const QuotaFile&) = delete;
    ~QuotaFile() override {
        if (file_) ::fdatasync(file_.get());
    }

    Spending load() override {
        std::error_code missing;
        if (!std::filesystem::exists(path_, missing) || std::filesystem::is_empty(path_, missing)) return {};
        int version = 0;
        Spending spending;
        if (!(std::istringstream(read_whole_file(path_)) >> version >> spending.window >> spending.spent) ||
            version != 1)
            throw StageError("state", path_ + " does not say what was spent; remove it to start from 0",
                             Severity::fatal);
        synced_ = spending;
        return spending;
    }

    void save(const Spending& spending) override {
        if (!file_) {
            file_ = FileDescriptor(::open(path_.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0666));
            if (file_) sync_folder_of(path_);
        }
        const std::string line = fmt::format("1 {:<20} {:<26}\n", spending.window, spending.spent);
        if (!file_ || ::pwrite(file_.get(), line.data(), line.size(), 0) != std::ssize(line))
            fail_to("write", path_);
        if (spending.window == synced_.window && spending.spent - synced_.spent < sync_step_) return;
        if (::fdatasync(file_.get()) != 0) fail_to("write", path_);
        synced_ = spending;
    }

private:
    const std::string path_;
    const double sync_step_;
    FileDescriptor file_;
    Spending synced_;
};

}  // namespace

void keep_quotas_in(const std::string& folder, const std::vector<Limit>& limits) {
    for (const Limit& limit : limits) {
        const LimitOptions& options = limit.options();
        if (!options.quota) continue;
        const std::string path = std::filesystem::path(folder) / ("quota-" + percent_encode(options.name));
        limit.keep_quota_in(std::make_shared<QuotaFile>(path, options.quota->amount));
    }
}

}  // namespace weirline::state
