#pragma once

#include "lib/http/transfer.hpp"

#include <weirline/output_file.hpp>

#include <list>
#include <mutex>
#include <thread>
#include <unordered_map>

namespace weirline::stages {

// Runs transfers on one I/O thread, with libcurl's multi interface. The stage's cap bounds their number.
class HttpLoop {
public:
    HttpLoop(const HttpSettings& settings, std::size_t connections);
    HttpLoop(const HttpLoop&) = delete;
    ~HttpLoop();

    // Any thread may call these. They take effect in the order of the calls.
    void start(std::shared_ptr<Transfer> transfer) { post({Command::start, std::move(transfer)}); }
    void resume(std::shared_ptr<Transfer> transfer, Waker waker) {
        post({Command::resume, std::move(transfer), std::move(waker)});
    }
    void cancel(std::shared_ptr<Transfer> transfer) { post({Command::cancel, std::move(transfer)}); }

private:
    using Easy = Handle<CURL, curl_easy_cleanup>;

    struct Command {
        enum Verb { start, resume, cancel, quit } verb;
        std::shared_ptr<Transfer> transfer;
        Waker waker{};
    };
    struct Active {
        std::shared_ptr<Transfer> transfer;
        Easy easy;  // Null while it waits for its turn to look up a name.
        bool looking_up = false;
    };

    void post(Command command);
    void serve();
    bool obey_commands();
    void unpause(Active& active, Waker waker);
    void finish(Active& active, CURLcode code);
    void begin(Active& active);
    void begin_waiting();
    void detach(Active& active);
    void collect_finished();
    Easy make_easy() const;
    void watch(curl_socket_t socket, int what);

    const HttpSettings& settings_;
    FileDescriptor poller_;
    FileDescriptor bell_;
    std::mutex mutex_;
    std::vector<Command> commands_;

    // The I/O thread's own.
    std::optional<TimePoint> timer_;
    Handle<CURLM, curl_multi_cleanup> multi_;
    std::unordered_map<Transfer*, Active> active_;
    std::list<Transfer*> waiting_;
    std::vector<Easy> spare_;
    std::size_t lookups_ = 0;

    std::vector<Waker> finished_;
    std::thread thread_;
};

}  // namespace weirline::stages
