#include "base/process.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdint>
#include <cstdlib>
#include <exception>
#include <system_error>

#include "base/format.h"
#include "base/job.h"

#ifndef __GLIBC__
extern "C" char** environ;
#endif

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

std::atomic<pid_t> running_command = 0;

/// What a terminal sends, such as Ctrl-C, has no sender, and has reached the command too.
void pass_signal_on(int number, siginfo_t* details, void* /*context*/) {
  if (const pid_t child = running_command;
      child != 0 && details->si_pid != 0 && details->si_pid != child) {
    kill(child, number);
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
  std::vector<char*> arguments;
  for (const std::string& word : words) {
    arguments.push_back(const_cast<char*>(word.c_str()));
  }
  arguments.push_back(nullptr);
  signal(SIGCHLD, SIG_DFL);  // If that is ignored, there is no status to wait for.
  // Signals wait until there is a child to pass them to. The child gets this process's own
  // settings.
  constexpr std::array kPassedOn = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2};
  sigset_t all;
  sigset_t usual;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, &usual);
  posix_spawnattr_t settings;
  posix_spawnattr_init(&settings);
  posix_spawnattr_setsigmask(&settings, &usual);
  posix_spawnattr_setflags(&settings, POSIX_SPAWN_SETSIGMASK);
  pid_t child = 0;
  const int cause =
      posix_spawnp(&child, arguments[0], nullptr, &settings, arguments.data(), environ);
  posix_spawnattr_destroy(&settings);
  running_command = cause == 0 ? child : 0;
  struct sigaction action = {};
  action.sa_sigaction = pass_signal_on;
  action.sa_flags = SA_SIGINFO;
  for (const int number : kPassedOn) {
    sigaction(number, &action, nullptr);
  }
  pthread_sigmask(SIG_SETMASK, &usual, nullptr);
  if (cause != 0) {
    fail(cause == ENOENT ? ErrorCode::kFileNotFound : ErrorCode::kIo, "cannot run {}: {}",
         quote(words[0]), std::generic_category().message(cause));
  }
  const int status = wait_for(child);
  running_command = 0;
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
