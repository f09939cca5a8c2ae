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
    // Under nohup it is ignored, and blocking it would undo that.
    if (struct sigaction hangup{}; ::sigaction(SIGHUP, nullptr, &hangup) == 0 && hangup.sa_handler != SIG_IGN)
        sigaddset(&watched, SIGHUP);
    pthread_sigmask(SIG_BLOCK, &watched, nullptr);
    signals_ = FileDescriptor(::signalfd(-1, &watched, SFD_CLOEXEC));
    if (!signals_) throw std::runtime_error(describe_errno("watch", "signals"));
}

std::jthread SignalWatch::watch(std::function<void(int)> on_signal) {
    return std::jthread([this, on_signal = std::move(on_signal)](const std::stop_token& stop) {
        signalfd_siginfo signal{};
        for (int count = 0; wait_for_descriptor(signals_.get(), POLLIN, stop);) {
            if (::read(signals_.get(), &signal, sizeof signal) != sizeof signal) return;
            // A terminal that closes and its shell each send one.
            if (signal.ssi_signo == SIGHUP && count > 0) continue;
            if (count == 0) first_signal_ = static_cast<int>(signal.ssi_signo);
            on_signal(++count);
        }
    });
}

}  // namespace weirline::runner
