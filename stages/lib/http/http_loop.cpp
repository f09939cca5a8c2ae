#include "lib/http/http_loop.hpp"

#include <weirline/wake_together.hpp>

#include <sys/epoll.h>
#include <sys/eventfd.h>

namespace weirline::stages {
namespace {

// libcurl starts a thread for each look-up.
constexpr std::size_t most_lookups = 32;
constexpr std::size_t events_at_once = 256;

CURLM* make_multi() {
    static const CURLcode initialised = curl_global_init(CURL_GLOBAL_DEFAULT);
    return initialised == CURLE_OK ? curl_multi_init() : nullptr;
}

int actions_for(std::uint32_t events) {
    return ((events & (EPOLLIN | EPOLLHUP)) != 0 ? CURL_CSELECT_IN : 0) |
           ((events & EPOLLOUT) != 0 ? CURL_CSELECT_OUT : 0) |
           ((events & EPOLLERR) != 0 ? CURL_CSELECT_ERR : 0);
}

}  // namespace

HttpLoop::HttpLoop(const HttpSettings& settings, std::size_t connections)
    : settings_(settings),
      poller_(::epoll_create1(EPOLL_CLOEXEC)),
      bell_(::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)),
      multi_(make_multi()) {
    if (!poller_ || !bell_ || !multi_) throw StageError("io", describe_errno("start", "the HTTP client"));
    watch(bell_.get(), CURL_POLL_IN);
    CURLM* const multi = multi_.get();
    // A paused HTTP/2 stream goes on buffering while its connection serves others.
    curl_multi_setopt(multi, CURLMOPT_PIPELINING, CURLPIPE_NOTHING);
    curl_multi_setopt(multi, CURLMOPT_MAXCONNECTS,
                      static_cast<long>(std::min<std::size_t>(connections, INT32_MAX)));
    curl_multi_setopt(multi, CURLMOPT_SOCKETDATA, this);
    curl_multi_setopt(
        multi, CURLMOPT_SOCKETFUNCTION, +[](CURL*, curl_socket_t socket, int what, void* self, void*) {
            static_cast<HttpLoop*>(self)->watch(socket, what);
            return 0;
        });
    curl_multi_setopt(multi, CURLMOPT_TIMERDATA, &timer_);
    curl_multi_setopt(
        multi, CURLMOPT_TIMERFUNCTION, +[](CURLM*, long milliseconds, void* timer) {
            auto& due = *static_cast<std::optional<TimePoint>*>(timer);
            due = std::chrono::steady_clock::now() + std::chrono::milliseconds(milliseconds);
            if (milliseconds < 0) due.reset();
            return 0;
        });
    thread_ = std::thread([this] { serve(); });
}

HttpLoop::~HttpLoop() {
    post({Command::quit, nullptr});
    thread_.join();
    for (auto& entry : active_) detach(entry.second);
}

void HttpLoop::post(Command command) {
    std::unique_lock lock(mutex_);
    commands_.push_back(std::move(command));
    const bool first = commands_.size() == 1;
    lock.unlock();
    if (first) ::eventfd_write(bell_.get(), 1);
}

void HttpLoop::watch(curl_socket_t socket, int what) {
    epoll_event event{};
    event.events =
        ((what & CURL_POLL_IN) != 0 ? EPOLLIN : 0U) | ((what & CURL_POLL_OUT) != 0 ? EPOLLOUT : 0U);
    event.data.fd = socket;
    if (what == CURL_POLL_REMOVE) {
        ::epoll_ctl(poller_.get(), EPOLL_CTL_DEL, socket, nullptr);
    } else if (::epoll_ctl(poller_.get(), EPOLL_CTL_ADD, socket, &event) != 0) {
        ::epoll_ctl(poller_.get(), EPOLL_CTL_MOD, socket, &event);
    }
}

void HttpLoop::serve() {
    const BrokenPipeShield shield;  // With CURLOPT_NOSIGNAL, TLS may still raise one.
    std::array<epoll_event, events_at_once> events{};
    int running = 0;
    while (true) {
        const auto left = std::chrono::ceil<std::chrono::milliseconds>(timer_.value_or(TimePoint()) -
                                                                       std::chrono::steady_clock::now());
        const int ready = ::epoll_wait(poller_.get(), events.data(), events.size(),
                                       timer_ ? static_cast<int>(std::max<long>(left.count(), 0)) : -1);
        for (int index = 0; index < ready; ++index) {
            const epoll_event& event = events.at(index);
            if (event.data.fd != bell_.get()) {
                curl_multi_socket_action(multi_.get(), event.data.fd, actions_for(event.events), &running);
            } else if (!obey_commands()) {
                return;
            }
        }
        if (timer_ && *timer_ <= std::chrono::steady_clock::now()) {
            // libcurl does not always repeat a deadline that its own clock has not quite reached.
            timer_.reset();
            curl_multi_socket_action(multi_.get(), CURL_SOCKET_TIMEOUT, 0, &running);
            if (long next = -1; !timer_ && curl_multi_timeout(multi_.get(), &next) == CURLM_OK && next >= 0) {
                timer_ = std::chrono::steady_clock::now() + std::chrono::milliseconds(next);
            }
        }
        collect_finished();
        wake_together(finished_);
        finished_.clear();
        begin_waiting();
    }
}

bool HttpLoop::obey_commands() {
    eventfd_t rings = 0;
    ::eventfd_read(bell_.get(), &rings);
    std::vector<Command> commands;
    {
        const std::lock_guard lock(mutex_);
        commands.swap(commands_);
    }
    for (Command& command : commands) {
        Transfer* const transfer = command.transfer.get();
        if (command.verb == Command::quit) return false;
        if (command.verb == Command::start) {
            begin(active_[transfer] = Active{std::move(command.transfer), nullptr});
        } else if (const auto found = active_.find(transfer); found == active_.end()) {
            continue;
        } else if (command.verb == Command::resume) {
            unpause(found->second, std::move(command.waker));
        } else {
            if (!found->second.easy) waiting_.remove(transfer);
            detach(found->second);
            active_.erase(found);
        }
    }
    return true;
}

void HttpLoop::unpause(Active& active, Waker waker) {
    active.transfer->unpause(std::move(waker));
    // libcurl delivers what it has kept from inside this call.
    if (const CURLcode code = curl_easy_pause(active.easy.get(), CURLPAUSE_CONT); code != CURLE_OK)
        finish(active, code);
}

void HttpLoop::begin(Active& active) {
    if (active.transfer->needs_lookup()) {
        if (lookups_ >= most_lookups) return waiting_.push_back(active.transfer.get());
        active.looking_up = true;
        ++lookups_;
    }
    if (spare_.empty()) spare_.push_back(make_easy());
    active.easy = std::move(spare_.back());
    spare_.pop_back();
    active.transfer->set_up(active.easy.get(),
                            [this, &active] { lookups_ -= std::exchange(active.looking_up, false) ? 1 : 0; });
    curl_easy_setopt(active.easy.get(), CURLOPT_PRIVATE, &active);
    curl_multi_add_handle(multi_.get(), active.easy.get());
}

void HttpLoop::begin_waiting() {
    for (; !waiting_.empty() && lookups_ < most_lookups; waiting_.pop_front())
        begin(active_.at(waiting_.front()));
}

void HttpLoop::detach(Active& active) {
    if (!active.easy) return;
    lookups_ -= std::exchange(active.looking_up, false) ? 1 : 0;
    curl_multi_remove_handle(multi_.get(), active.easy.get());
    curl_easy_setopt(active.easy.get(), CURLOPT_ERRORBUFFER, nullptr);
    spare_.push_back(std::move(active.easy));
}

void HttpLoop::collect_finished() {
    int left = 0;
    while (const CURLMsg* message = curl_multi_info_read(multi_.get(), &left)) {
        Active* active = nullptr;
        curl_easy_getinfo(message->easy_handle, CURLINFO_PRIVATE, &active);
        finish(*active, message->data.result);
    }
}

void HttpLoop::finish(Active& active, CURLcode code) {
    detach(active);
    if (!active.transfer->conclude(code)) return begin(active);
    finished_.push_back(active.transfer->announce(Transfer::State::done));
    active_.erase(active.transfer.get());
}

HttpLoop::Easy HttpLoop::make_easy() const {
    Easy easy(curl_easy_init());
    CURL* const handle = easy.get();
    curl_easy_setopt(handle, CURLOPT_PROTOCOLS_STR, "http,https");
    curl_easy_setopt(handle, CURLOPT_USERAGENT, "weirline/" WEIRLINE_VERSION);
    curl_easy_setopt(handle, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(handle, CURLOPT_HTTP_CONTENT_DECODING, 0L);
    curl_easy_setopt(handle, CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);
    curl_easy_setopt(handle, CURLOPT_TCP_KEEPALIVE, 1L);
    // Otherwise cancelling a transfer waits for its name look-up.
    curl_easy_setopt(handle, CURLOPT_QUICK_EXIT, 1L);
    // With a CA folder set, libcurl parses the whole bundle again for each connection.
    curl_easy_setopt(handle, CURLOPT_CAPATH, nullptr);
    if (settings_.ca_file) curl_easy_setopt(handle, CURLOPT_CAINFO, settings_.ca_file->c_str());
    return easy;
}

}  // namespace weirline::stages
