#include "failure_journal.hpp"

#include "failed_record.hpp"

#include <weirline/detail/digest.hpp>
#include <weirline/detail/failure_file.hpp>
#include <weirline/growing_file.hpp>
#include <weirline/output_file.hpp>
#include <weirline/simple_work.hpp>

#include <unistd.h>

#include <filesystem>

namespace weirline::state {
namespace {

std::string save_body(const std::string& failure_path, const Body& body) {
    const std::string folder = failure_bodies_folder(failure_path);
    std::filesystem::create_directories(folder);
    std::string path = folder + "/" + detail::to_hex(detail::digest_of({body.loaded}));
    const std::string own = path + "." + std::to_string(::getpid());
    std::filesystem::remove(own);
    append_durably(own, body.loaded);
    std::filesystem::rename(own, path);
    sync_folder_of(path);
    return path;
}

}  // namespace

WorkFactory failure_journal(std::string path, std::shared_ptr<const Secrets> secrets) {
    if (OutputFile::is_direct(path)) return failure_file(std::move(path), std::move(secrets));
    return stateless_work([path = std::move(path), secrets = std::move(secrets)](Call& call) {
        const FailedRecord failed = describe_failure(call, *secrets);
        const std::shared_ptr<const Body>& body = failed.record.body;
        append_durably(path, to_line(failed, body && !body->unread ? save_body(path, *body) : "") + '\n');
        sync_folder_of(path);
        return Step::done;
    });
}

}  // namespace weirline::state
