// samebit exec: runs a program that was written for ONNX Runtime on samebit, and says what ran.
#include <algorithm>
#include <fstream>
#include <map>
#include <set>
#include <utility>

#include "base/format.h"
#include "base/process.h"
#include "base/scratch_folder.h"
#include "base/system.h"
#include "cli/command.h"
#include "cli/installation.h"
#include "redirect/ledger.h"

namespace samebit::cli {
namespace {

using redirect::Event;

/// The distinct texts of each kind of event.
using Ledger = std::map<Event, std::set<std::string>>;

/// Of ONNX Runtime's Python modules, it keeps the paths of those that no swap followed. A process
/// keeps its number when it executes another program, so each swap answers only the latest load.
Ledger read_ledger(const std::filesystem::path& path) {
  Ledger ledger;
  std::map<std::string, std::string> unswapped;
  std::ifstream file(path);
  for (std::string line; std::getline(file, line);) {
    if (line.empty()) {
      continue;
    }
    const auto event = static_cast<Event>(line[0]);
    const std::string text = escaped(line.substr(1));
    const std::string process = text.substr(0, text.find(' '));
    if (event == Event::kPythonPrepared) {
      unswapped.erase(process);
    } else if (event != Event::kOrtModuleLoaded) {
      ledger[event].insert(text);
    } else if (const std::string earlier =
                   std::exchange(unswapped[process], text.substr(text.find(' ') + 1));
               !earlier.empty()) {
      ledger[event].insert(earlier);
    }
  }
  for (const auto& [process, module_path] : unswapped) {
    ledger[Event::kOrtModuleLoaded].insert(module_path);
  }
  return ledger;
}

std::string list_some(const std::set<std::string>& texts) {
  constexpr std::size_t kShown = 3;
  std::vector<std::string> shown(texts.begin(), texts.end());
  shown.resize(std::min(shown.size(), kShown));
  return join(shown) +
         (texts.size() > kShown ? message(" and {} more", texts.size() - kShown) : "");
}

std::vector<std::string> tell_what_ran(Ledger ledger) {
  std::vector<std::string> notes;
  if (const std::set<std::string>& models = ledger[Event::kSamebitRan]; !models.empty()) {
    notes.push_back("samebit ran " + list_some(models));
  } else {
    notes.emplace_back(
        "samebit ran NO model. If the command ran one, it has its own copy of ONNX Runtime linked "
        "in, or it cleared its environment");
  }
  if (const std::set<std::string>& models = ledger[Event::kOrtRan]; !models.empty()) {
    notes.push_back(
        message("ONNX Runtime ITSELF ran {}, through its private interface", list_some(models)));
  }
  if (const std::set<std::string>& modules = ledger[Event::kOrtModuleLoaded]; !modules.empty()) {
    notes.push_back(message(
        "ONNX Runtime ITSELF served a Python that ignored or replaced PYTHONPATH, as with -I, -E "
        "or -S: {}",
        list_some(modules)));
  }
  std::ranges::copy(ledger[Event::kFault], std::back_inserter(notes));
  for (const std::string& folder : ledger[Event::kCaptured]) {
    notes.push_back("captured " + folder);
  }
  return notes;
}

/// Puts an entry first in a list such as PATH, unless an outer `samebit exec` has done so.
void prepend(const char* variable, const std::string& entry) {
  const std::optional<std::string> others = environment_variable(variable);
  if (!others || !(*others + ':').starts_with(entry + ':')) {
    set_environment_variable(variable, (others ? entry + ':' + *others : entry).c_str());
  }
}

void redirect_children() {
  const std::filesystem::path folder =
      std::filesystem::path(find_ort_library().value_or("")).parent_path();
  const std::filesystem::path auditor = folder / "libsamebit_redirect.so";
  if (std::error_code ignored; folder.empty() || !exists(auditor, ignored)) {
    fail(ErrorCode::kUnsupported,
         "this needs Linux with glibc, and the libraries that `pip install` or `cmake --install` "
         "puts in lib/samebit; docs/switching.md has other ways to switch");
  }
  if (folder.string().find(':') != std::string::npos) {
    fail(ErrorCode::kUnsupported, "the loader cannot be given {}, whose path has a colon",
         quote(auditor.string()));
  }
  prepend("LD_AUDIT", auditor.string());
  prepend("PYTHONPATH", (folder / "python").string());
}

/// An earlier case is refused, since its runs would pass for this command's, or leave them no room.
void capture_into(const std::filesystem::path& folder) {
  std::error_code error;
  if (create_directories(folder, error); error) {
    fail(ErrorCode::kIo, "--capture: cannot make {}: {}", quote(folder.string()), error.message());
  }
  for (const auto& entry : std::filesystem::directory_iterator(folder, error)) {
    if (exists(entry.path() / "test_data_set_0", error)) {
      fail(ErrorCode::kInvalidArgument,
           "--capture: {} already holds the case {}; name another folder, or move its cases away",
           quote(folder.string()), quote(entry.path().filename().string()));
    }
  }
  set_environment_variable(redirect::kCaptureVariable, absolute(folder).string().c_str());
}

class Exec : public Command {
 public:
  Help help() const override {
    return {"exec", "Run a program that uses ONNX Runtime on samebit instead",
            "samebit exec --capture cases -- python app.py"};
  }

  std::vector<Option> options() override {
    return {{"--capture", "FOLDER", "Save each model and its first three runs there, as test cases",
             [this](const std::string& path) { capture_ = path; }}};
  }

  std::vector<std::string>* rest() override { return &words_; }

  Report execute() override {
    if (words_.empty()) {
      fail(ErrorCode::kInvalidArgument, "no command is given; write it after --, as in `{}`",
           help().example);
    }
    redirect_children();
    if (capture_) {
      capture_into(*capture_);
    }
    // An outer `samebit exec` reports for this one too.
    std::optional<ScratchFolder> scratch;
    std::filesystem::path ledger = environment_variable(redirect::kLedgerVariable).value_or("");
    if (std::error_code ignored; !exists(ledger.parent_path(), ignored)) {
      ledger = scratch.emplace().path() / "ledger";
      set_environment_variable(redirect::kLedgerVariable, ledger.string().c_str());
    }
    const auto status = static_cast<ExitStatus>(call_program(words_));
    return {.status = status,
            .notes = scratch ? tell_what_ran(read_ledger(ledger)) : std::vector<std::string>()};
  }

 private:
  std::optional<std::filesystem::path> capture_;
  std::vector<std::string> words_;
};

}  // namespace

std::unique_ptr<Command> exec_command() {
  return std::make_unique<Exec>();
}

}  // namespace samebit::cli
