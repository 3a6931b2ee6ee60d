#include "base/process.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/resource.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#include <unistd.h>
#ifdef __linux__
#include <sys/prctl.h>
#endif

#include <array>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdint>
#include <cstdlib>
#include <exception>
#include <system_error>
#include <utility>

#include "base/format.h"
#include "base/job.h"

namespace samebit {
namespace {

/// Sent as a last message's length, to tell a finished child from a library that called exit(0).
constexpr std::uint64_t kWorkIsDone = ~std::uint64_t{0};

/// `transfer` is read or write. False at the end of the stream, or after an error.
template <class Byte, class Transfer>
bool transfer_all(const Transfer& transfer, int pipe, Byte* bytes, std::size_t size) {
  while (size > 0) {
    const ssize_t count = transfer(pipe, bytes, size);
    if (count > 0) {
      bytes += count;
      size -= static_cast<std::size_t>(count);
    } else if (count == 0 || errno != EINTR) {
      return false;
    }
  }
  return true;
}

[[noreturn]] void be_child(FunctionRef<void(Send)> work, int pipe) {
  Job::adopt(nullptr);
  const int nowhere = open("/dev/null", O_WRONLY);
  dup2(nowhere, STDOUT_FILENO);
  dup2(nowhere, STDERR_FILENO);
  const rlimit no_core{0, 0};
  setrlimit(RLIMIT_CORE, &no_core);
  const auto send_bytes = [pipe](const void* bytes, std::size_t size) {
    if (!transfer_all(write, pipe, static_cast<const char*>(bytes), size)) {
      _exit(EXIT_FAILURE);
    }
  };
  try {
    work([&](std::string_view text) {
      const std::uint64_t size = text.size();
      send_bytes(&size, sizeof(size));
      send_bytes(text.data(), size);
    });
  } catch (...) {
    std::abort();
  }
  send_bytes(&kWorkIsDone, sizeof(kWorkIsDone));
  _exit(EXIT_SUCCESS);
}

/// Like read, but the job may stop while it waits.
ssize_t read_patiently(int pipe, char* bytes, std::size_t size) {
  constexpr int kMillisecondsBetweenChecks = 50;
  for (pollfd request = {pipe, POLLIN, 0}; poll(&request, 1, kMillisecondsBetweenChecks) == 0;) {
    check_stop();
  }
  return read(pipe, bytes, size);
}

bool receive_all(int pipe, FunctionRef<void(std::string)> receive) {
  std::uint64_t size = 0;
  while (transfer_all(read_patiently, pipe, reinterpret_cast<char*>(&size), sizeof(size))) {
    if (size == kWorkIsDone) {
      return true;
    }
    std::string text(size, '\0');
    if (!transfer_all(read_patiently, pipe, text.data(), size)) {
      break;
    }
    receive(std::move(text));
  }
  return false;
}

int wait_for(pid_t child) {
  int status = 0;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) {
  }
  return status;
}

int close_and_wait(int pipe, pid_t child) {
  close(pipe);
  return wait_for(child);
}

constexpr std::array kPassedOn = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2};

/// For each signal that has arrived and awaits passing on, the process that sent it.
std::array<std::atomic<pid_t>, NSIG> senders;
constexpr pid_t kNoSender = -1;

void note_signal(int number, siginfo_t* details, void* /*context*/) {
  senders[number] = details->si_pid;
}

/// Forks, with a pipe that no program inherits. Returns the child's number, or -1 and no pipe.
pid_t fork_with_pipe(std::array<int, 2>& ends) {
  if (pipe(ends.data()) != 0) {
    return -1;
  }
  for (const int end : ends) {
    fcntl(end, F_SETFD, FD_CLOEXEC);
  }
  const pid_t child = fork();
  if (child < 0) {
    const int cause = errno;
    close(ends[0]);
    close(ends[1]);
    errno = cause;
  }
  return child;
}

/// A signal does not say whether it was sent to this process or to its whole group. A sentinel is
/// an idle member of the group that any such signal kills, so its fate tells.
struct Sentinel {
  pid_t process = -1;
  /// It ends when this pipe is closed.
  int lifeline = -1;

  static Sentinel start() {
    std::array<int, 2> ends{};
    const pid_t child = fork_with_pipe(ends);
    if (child < 0) {
      return {};
    }
    if (child > 0) {
      close(ends[0]);
      return {child, ends[1]};
    }
    close(ends[1]);
    dup2(ends[0], STDIN_FILENO);
    fcntl(STDIN_FILENO, F_SETFD, 0);
    const rlimit no_core{0, 0};
    setrlimit(RLIMIT_CORE, &no_core);
    for (const int number : kPassedOn) {
      signal(number, SIG_DFL);
    }
    sigset_t none;
    sigemptyset(&none);
    pthread_sigmask(SIG_SETMASK, &none, nullptr);
    // Under this program's name it would share the signals of whoever picks processes by name.
    execl("/bin/cat", "cat", nullptr);
    char byte = 0;
    transfer_all(read, STDIN_FILENO, &byte, 1);
    _exit(EXIT_SUCCESS);
  }

  /// Ends it. Returns the signal that had killed it, or else 0.
  int dismiss() const {
    if (process < 0) {
      return 0;
    }
    kill(process, SIGCONT);
    const int status = close_and_wait(lifeline, process);
    return WIFSIGNALED(status) ? WTERMSIG(status) : 0;
  }
};

/// The program gets the signal mask `mask`. On Linux it is killed if this process is.
pid_t start_program(const std::vector<std::string>& words, const sigset_t& mask) {
  std::vector<char*> arguments;
  for (const std::string& word : words) {
    arguments.push_back(const_cast<char*>(word.c_str()));
  }
  arguments.push_back(nullptr);
  const pid_t parent = getpid();
  std::array<int, 2> ends{};
  const pid_t child = fork_with_pipe(ends);
  int cause = errno;
  if (child == 0) {
#ifdef __linux__
    prctl(PR_SET_PDEATHSIG, SIGKILL);
#endif
    if (getppid() == parent) {
      pthread_sigmask(SIG_SETMASK, &mask, nullptr);
      execvp(arguments[0], arguments.data());
      cause = errno;
      transfer_all(write, ends[1], reinterpret_cast<const char*>(&cause), sizeof(cause));
    }
    _exit(EXIT_FAILURE);
  }
  if (child > 0) {
    close(ends[1]);
    if (!transfer_all(read, ends[0], reinterpret_cast<char*>(&cause), sizeof(cause))) {
      close(ends[0]);
      return child;
    }
    close_and_wait(ends[0], child);
  }
  pthread_sigmask(SIG_SETMASK, &mask, nullptr);
  fail(cause == ENOENT ? ErrorCode::kFileNotFound : ErrorCode::kIo, "cannot run {}: {}",
       quote(words[0]), std::generic_category().message(cause));
}

/// Passes on the signals that have arrived, but for those that the command has had or has sent.
void pass_signals_on(pid_t command, Sentinel& sentinel) {
  std::optional<int> sent_to_group;
  for (const int number : kPassedOn) {
    const pid_t sender = senders[number].exchange(kNoSender);
    if (sender == kNoSender) {
      continue;
    }
    if (!sent_to_group) {
      sent_to_group = std::exchange(sentinel, Sentinel::start()).dismiss();
    }
    if (sender != command && (number != *sent_to_group || getpgid(command) != getpgrp())) {
      kill(command, number);
    }
  }
}

}  // namespace

std::optional<std::string> run_in_child(FunctionRef<void(Send)> work,
                                        FunctionRef<void(std::string)> receive) {
  std::array<int, 2> ends{-1, -1};
  const pid_t child = pipe(ends.data()) == 0 ? fork() : -1;
  const int cause = errno;
  close(ends[child == 0 ? 0 : 1]);
  if (child < 0) {
    close(ends[0]);
    fail(ErrorCode::kIo, "cannot start a process: {}", std::generic_category().message(cause));
  }
  if (child == 0) {
    be_child(work, ends[1]);
  }
  bool is_done = false;
  try {
    is_done = receive_all(ends[0], receive);
  } catch (...) {
    kill(child, SIGKILL);
    close_and_wait(ends[0], child);
    throw;
  }
  const int status = close_and_wait(ends[0], child);
  if (is_done) {
    return std::nullopt;
  }
  return WIFSIGNALED(status)
             ? message("signal {} ({})", WTERMSIG(status), strsignal(WTERMSIG(status)))
             : message("exit status {}", WEXITSTATUS(status));
}

int call_program(const std::vector<std::string>& words) {
  signal(SIGCHLD, SIG_DFL);  // If that is ignored, there is no status to wait for.
  // Signals arrive only in sigsuspend, once there is a command to pass them to.
  sigset_t awaited;
  sigemptyset(&awaited);
  sigaddset(&awaited, SIGCHLD);
  for (const int number : kPassedOn) {
    sigaddset(&awaited, number);
  }
  sigset_t usual;
  pthread_sigmask(SIG_BLOCK, &awaited, &usual);
  const pid_t command = start_program(words, usual);
  struct sigaction action = {};
  action.sa_sigaction = note_signal;
  action.sa_flags = SA_SIGINFO;
  sigaction(SIGCHLD, &action, nullptr);
  for (const int number : kPassedOn) {
    senders[number] = kNoSender;
    sigaction(number, &action, nullptr);
  }
  sigset_t while_waiting = usual;
  sigdelset(&while_waiting, SIGCHLD);
  Sentinel sentinel = Sentinel::start();
  int status = 0;
  while (waitpid(command, &status, WNOHANG) == 0) {
    sigsuspend(&while_waiting);
    pass_signals_on(command, sentinel);
  }
  sentinel.dismiss();
  signal(SIGCHLD, SIG_DFL);
  pthread_sigmask(SIG_SETMASK, &usual, nullptr);
  return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

void* load_library(const std::string& library) {
#ifdef SAMEBIT_LINKS_STATICALLY
  fail(ErrorCode::kUnsupported, "a static executable cannot load {}; build a dynamic preset",
       quote(library));
#else
  void* handle = dlopen(library.empty() ? nullptr : library.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (handle == nullptr) {
    fail(ErrorCode::kIo, "cannot load {}: {}", quote(library), escaped(dlerror()));
  }
  return handle;
#endif
}

void* load_function(const std::string& library, const char* name) {
  void* function = dlsym(load_library(library), name);
  if (function == nullptr) {
    fail(ErrorCode::kIo, "cannot load {} from {}: it has no such function", name,
         library.empty() ? "the program" : quote(library));
  }
  return function;
}

void set_environment_variable(const char* name, const char* value) {
  setenv(name, value, 1);
}

std::string platform_name() {
  utsname system{};
  uname(&system);
  return message("{} {}", std::string_view(system.sysname), std::string_view(system.machine));
}

}  // namespace samebit
