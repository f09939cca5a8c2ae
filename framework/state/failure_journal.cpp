#include "failure_journal.hpp"

#include "failed_record.hpp"

#include <weirline/detail/digest.hpp>
#include <weirline/detail/failure_file.hpp>
#include <weirline/growing_file.hpp>
#include <weirline/output_file.hpp>
#include <weirline/simple_work.hpp>

#include <fcntl.h>
#include <unistd.h>

#include <filesystem>

namespace weirline::state {
namespace {

// In one write, so that the lines of two processes do not mix.
void append_durably(const std::string& path, std::string_view bytes) {
    const FileDescriptor file(::open(path.c_str(), O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0666));
    errno = file ? ENOSPC : errno;  // What a short write means.
    if (!file || ::write(file.get(), bytes.data(), bytes.size()) != std::ssize(bytes) ||
        ::fdatasync(file.get()) != 0)
        fail_to("write", path);
    sync_folder_of(path);
}

std::string save_body(const std::string& failure_path, const Body& body) {
    const std::string folder = failure_bodies_folder(failure_path);
    std::filesystem::create_directories(folder);
    std::string path = folder + "/" + detail::to_hex(detail::digest_of({body.bytes}));
    const std::string own = path + "." + std::to_string(::getpid());
    std::filesystem::remove(own);
    append_durably(own, body.bytes);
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
        return Step::done;
    });
}

}  // namespace weirline::state
