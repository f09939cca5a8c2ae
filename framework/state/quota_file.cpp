#include "quota_file.hpp"

#include <weirline/files.hpp>
#include <weirline/text.hpp>

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <sstream>

namespace weirline::state {
namespace {

// One line of a fixed length, which is overwritten in place: the format's version, the period, the sum, and
// while it is open the system's boot id. A write survives a kill at once. Syncing each would take as long as
// a call, so that is done for each hundredth of the quota, and a file that a power cut left open owes as
// much.
class QuotaFile final : public QuotaLedger {
public:
    QuotaFile(std::string path, double amount) : path_(std::move(path)), sync_step_(amount / 100) {}
    QuotaFile(const QuotaFile&) = delete;
    ~QuotaFile() override {
        if (file_ && writes_line(latest_, "")) ::fdatasync(file_.get());
    }

    Spending load() override {
        std::error_code missing;
        if (!std::filesystem::exists(path_, missing) || std::filesystem::is_empty(path_, missing)) return {};
        int version = 0;
        Spending spending;
        std::istringstream line(read_whole_file(path_));
        if (!(line >> version >> spending.window >> spending.spent) || version != 1)
            throw StageError("state", path_ + " does not say what was spent; remove it to start from 0",
                             Severity::fatal);
        if (std::string boot; line >> boot && boot != boot_id_) spending.spent += sync_step_;
        synced_ = spending;
        return spending;
    }

    void save(const Spending& spending) override {
        const bool is_first = !file_;
        if (is_first) {
            file_ = FileDescriptor(::open(path_.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0666));
            if (file_) sync_folder_of(path_);
        }
        latest_ = spending;
        if (!file_ || !writes_line(spending, boot_id_)) fail_to("write", path_);
        if (!is_first && spending.window == synced_.window && spending.spent - synced_.spent < sync_step_)
            return;
        if (::fdatasync(file_.get()) != 0) fail_to("write", path_);
        synced_ = spending;
    }

private:
    static std::string read_boot_id() {
        std::string id;
        std::ifstream("/proc/sys/kernel/random/boot_id") >> id;
        return id;
    }

    bool writes_line(const Spending& spending, std::string_view boot) const {
        const std::string line =
            fmt::format("1 {:<20} {:<26} {:<36}\n", spending.window, spending.spent, boot);
        return ::pwrite(file_.get(), line.data(), line.size(), 0) == std::ssize(line);
    }

    const std::string boot_id_ = read_boot_id();
    const std::string path_;
    const double sync_step_;
    FileDescriptor file_;
    Spending latest_;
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
