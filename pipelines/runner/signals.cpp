#include "signals.hpp"

#include <poll.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include <csignal>
#include <stdexcept>

namespace weirline::runner {

SignalWatch::SignalWatch() {
    sigset_t watched;
    sigemptyset(&watched);
    sigaddset(&watched, SIGINT);
    sigaddset(&watched, SIGTERM);
    pthread_sigmask(SIG_BLOCK, &watched, nullptr);
    signals_ = FileDescriptor(::signalfd(-1, &watched, SFD_CLOEXEC));
    if (!signals_) throw std::runtime_error(describe_errno("watch", "signals"));
}

std::jthread SignalWatch::watch(std::function<void(int)> on_signal) {
    return std::jthread([this, on_signal = std::move(on_signal)](const std::stop_token& stop) {
        signalfd_siginfo signal{};
        for (int count = 1; wait_for_descriptor(signals_.get(), POLLIN, stop); ++count) {
            if (::read(signals_.get(), &signal, sizeof signal) != sizeof signal) return;
            if (count == 1) first_signal_ = static_cast<int>(signal.ssi_signo);
            on_signal(count);
        }
    });
}

}  // namespace weirline::runner
